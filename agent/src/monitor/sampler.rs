//! A thread that collects facts at an interval, and sooner on a kernel event or on request.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use nodewell_assess::Policy;
use nodewell_collector::{Collector, Event, Events, KernelLogReader, Root, StallTrigger};
use nodewell_proto::{Facts, Resource};
use tokio::sync::Notify;

/// A device's removal sends many events. This delay lets them end, and lets sysfs settle.
const SETTLING_TIME: Duration = Duration::from_millis(200);
/// However many events come, samples are at least this far apart.
const MIN_EVENT_GAP: Duration = Duration::from_millis(500);
/// However many requests come, the samples that answer them are at least this far apart.
const MIN_REQUEST_GAP: Duration = Duration::from_millis(200);

/// The bytes that are sent through `Sampler::requests`.
const REFRESH: u8 = 0;
const EXTRA: u8 = 1;

pub(super) struct Collected {
    pub facts: Facts,
    /// The last request that came before this collection began.
    pub request: i64,
    /// The sample was taken only to answer that request.
    pub is_extra: bool,
}

pub(super) struct Sampler {
    latest: Arc<Latest>,
    /// A byte asks for a fresh sample. Closing it ends the thread.
    requests: PipeWriter,
}

/// A new sample replaces one that nobody has taken.
#[derive(Default)]
struct Latest {
    facts: Mutex<Option<Collected>>,
    request: AtomicI64,
    has_arrived: Notify,
    /// The triggers of a new policy, until the thread has armed them.
    triggers: Mutex<Option<Vec<StallTrigger>>>,
}

impl Sampler {
    pub fn start(
        root: Root,
        log: KernelLogReader,
        interval: Duration,
        policy: &Policy,
    ) -> io::Result<Self> {
        let (requested, requests) = io::pipe()?;
        let latest = Arc::<Latest>::default();
        let events = Events::listen(&root, &stall_triggers(policy), log.clone());
        let (collector, shared) =
            (Collector::with_log(root, interval, Some(log)), Arc::clone(&latest));
        std::thread::Builder::new()
            .name("sampler".into())
            .spawn(move || sample(collector, events, requested, interval, &shared))?;
        Ok(Self { latest, requests })
    }

    pub async fn next(&self) -> Collected {
        loop {
            if let Some(facts) = self.latest.facts().take() {
                return facts;
            }
            self.latest.has_arrived.notified().await;
        }
    }

    /// Listens for the levels of a new policy, and samples at once.
    pub fn follow(&mut self, policy: &Policy) {
        *self.latest.triggers() = Some(stall_triggers(policy));
        self.refresh();
    }

    /// Brings the next sample forward, and has it look at every device afresh.
    pub fn refresh(&mut self) {
        self.wake(REFRESH);
    }

    /// Asks for an extra sample, which does not shift the regular ones.
    pub fn request(&mut self, request: i64) {
        self.latest.request.store(request, Ordering::SeqCst);
        self.wake(EXTRA);
    }

    fn wake(&mut self, why: u8) {
        if let Err(error) = self.requests.write_all(&[why]) {
            tracing::warn!(%error, "cannot ask for a fresh sample");
        }
    }
}

impl Latest {
    fn facts(&self) -> MutexGuard<'_, Option<Collected>> {
        self.facts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn triggers(&self) -> MutexGuard<'_, Option<Vec<StallTrigger>>> {
        self.triggers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One trigger for each level at which a grade changes.
fn stall_triggers(policy: &Policy) -> Vec<StallTrigger> {
    let limits = &policy.pressure;
    let triggers = [
        (Resource::Cpu, false, limits.cpu_some_warn.0),
        (Resource::Memory, true, limits.memory_full_warn.0),
        (Resource::Memory, true, limits.memory_full_fail.0),
        (Resource::Io, true, limits.io_full_warn.0),
        (Resource::Io, true, limits.io_full_fail.0),
    ];
    let trigger = |(resource, full, percent): (_, _, Option<f64>)| {
        Some(StallTrigger { resource, full, percent: percent? })
    };
    triggers.into_iter().filter_map(trigger).collect()
}

fn sample(
    mut collector: Collector,
    mut events: Events,
    mut requested: PipeReader,
    interval: Duration,
    latest: &Latest,
) {
    let (mut due, mut next_extra) = (Instant::now(), Instant::now());
    loop {
        if let Some(triggers) = latest.triggers().take() {
            events.set_triggers(&triggers);
        }
        let (started, request) = (Instant::now(), latest.request.load(Ordering::SeqCst));
        let is_extra = started < due;
        if is_extra {
            next_extra = started + MIN_REQUEST_GAP;
        } else {
            due = started + interval;
        }
        let facts = collector.collect();
        *latest.facts() = Some(Collected { facts, request, is_extra });
        latest.has_arrived.notify_one();

        let mut wake_at = due;
        while let Some(event) = events.wait(requested.as_fd(), wake_at) {
            let soonest = match event {
                Event::Caller => {
                    let mut bytes = [0; 64];
                    let Ok(count @ 1..) = requested.read(&mut bytes) else { return };
                    if bytes[..count].contains(&REFRESH) {
                        Instant::now()
                    } else {
                        wake_at = wake_at.min(next_extra);
                        due
                    }
                }
                Event::Hardware => (started + MIN_EVENT_GAP).max(Instant::now() + SETTLING_TIME),
                Event::Stall | Event::Logged => started + MIN_EVENT_GAP,
            };
            if matches!(event, Event::Caller | Event::Hardware) {
                collector.rescan();
            }
            due = due.min(soonest);
            wake_at = wake_at.min(due);
        }
    }
}
