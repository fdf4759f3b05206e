//! `report --for`: samples for a time, and with `--burn-in` judges what the load has tested.

use std::time::Duration;

use anyhow::Context;
use nodewell_assess::burn_in::{BurnIn, Load, Moment};
use nodewell_assess::summary::Summary;
use nodewell_proto::{CheckId, Facts, Grade};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep, sleep_until};

use super::loads::{Meter, Programs};
use super::model::Watch;
use super::progress::Progress;
use super::timeline::Timeline;
use crate::monitor::{Monitor, Sample};

/// How often the outcomes of the load programs are polled.
const POLL: Duration = Duration::from_millis(200);
/// How long a load program may take to end. It may report an error only then, and freeing terabytes
/// of memory takes a while.
const END_TIMEOUT: Duration = Duration::from_secs(300);

pub(super) fn interval_for(duration: Duration) -> Duration {
    (duration / 20).clamp(Duration::from_millis(100), Duration::from_secs(5))
}

pub(super) struct Watcher<'a> {
    duration: Duration,
    started: Instant,
    summary: &'a mut Summary,
    meter: Meter,
    burn_in: Option<BurnIn>,
    timeline: Timeline,
    progress: Progress,
    samples: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    TimeIsUp,
    LoadFailed,
    Interrupted,
}

impl<'a> Watcher<'a> {
    pub fn new(
        duration: Duration,
        summary: &'a mut Summary,
        meter: Meter,
        burn_in: Option<BurnIn>,
    ) -> Self {
        Self {
            duration,
            started: Instant::now(),
            summary,
            meter,
            burn_in,
            timeline: Timeline::new(duration.as_secs_f64()),
            progress: Progress::new(duration),
            samples: 0,
        }
    }

    /// `vet` is shown the first facts, and can refuse them. Returns the last facts.
    pub fn run(
        self,
        monitor: Monitor,
        vet: impl FnOnce(&Facts) -> anyhow::Result<()>,
    ) -> anyhow::Result<(Facts, Watch)> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.context("cannot start watching")?.block_on(self.watch(monitor, vet))
    }

    async fn watch(
        mut self,
        mut monitor: Monitor,
        vet: impl FnOnce(&Facts) -> anyhow::Result<()>,
    ) -> anyhow::Result<(Facts, Watch)> {
        let mut stop = std::pin::pin!(interruption()?);
        let first = monitor.next().await;
        vet(&first.facts)?;
        let mut facts = self.add(first);
        let programs = self.meter.programs.clone();
        let mut ending = loop {
            tokio::select! {
                biased;
                () = &mut stop => break Ending::Interrupted,
                () = sleep_until(self.started + self.duration) => break Ending::TimeIsUp,
                () = until(&programs, has_failed) => break Ending::LoadFailed,
                sample = monitor.next() => facts = self.add(sample),
            }
            if self
                .summary
                .latest()
                .iter()
                .any(|it| it.is(CheckId::BurnInLoad) && it.grade() == Grade::Fail)
            {
                break Ending::LoadFailed;
            }
        };
        // The load is measured up to here, since it ends by itself from now on.
        let seconds = self.started.elapsed().as_secs_f64();
        let loads = self.meter.measure(seconds, &facts);
        if ending == Ending::TimeIsUp {
            tokio::select! {
                () = &mut stop => ending = Ending::Interrupted,
                () = until(&programs, |it| has_failed(it) || !it.are_running()) => {}
                () = sleep(END_TIMEOUT) => {}
            }
        }
        let facts = self.record(monitor.finish(), seconds, &loads, Some(ending));
        let (interrupted, peaks) = (ending == Ending::Interrupted, self.summary.peaks());
        Ok((
            facts,
            Watch {
                seconds: seconds as u64,
                samples: self.samples,
                interrupted,
                peaks,
                timeline: self.timeline,
            },
        ))
    }

    fn add(&mut self, sample: Sample) -> Facts {
        let elapsed = self.started.elapsed();
        let loads = self.meter.measure(elapsed.as_secs_f64(), &sample.facts);
        let facts = self.record(sample, elapsed.as_secs_f64(), &loads, None);
        self.progress.show(elapsed, self.summary.verdict());
        facts
    }

    fn record(
        &mut self,
        sample: Sample,
        seconds: f64,
        loads: &[Load],
        ending: Option<Ending>,
    ) -> Facts {
        let Sample { facts, mut checks } = sample;
        if let Some(burn_in) = &mut self.burn_in {
            let programs = &self.meter.programs;
            let is_last = ending == Some(Ending::TimeIsUp);
            let failures = &programs.failures(is_last && !has_failed(programs));
            let own = burn_in.assess(&Moment {
                seconds,
                is_last,
                facts: &facts,
                checks: &checks,
                loads,
                failures,
            });
            checks.extend(own);
        }
        self.timeline.add_temperatures(seconds, &facts, &checks);
        self.timeline.add_loads(seconds, loads);
        self.summary.add(&facts, checks);
        self.timeline.add_errors(seconds, &self.summary.growth());
        self.samples += 1;
        facts
    }
}

fn has_failed(programs: &Programs) -> bool {
    !programs.failures(false).is_empty()
}

async fn until(programs: &Programs, holds: impl Fn(&Programs) -> bool) {
    while !holds(programs) {
        sleep(POLL).await;
    }
}

/// SIGHUP is left alone, so that `nohup` keeps a watch going.
fn interruption() -> std::io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
