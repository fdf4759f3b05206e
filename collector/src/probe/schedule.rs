//! Keeps the tree of probes with their latest findings, and runs those that are due.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nodewell_proto::Obstacle;

use super::pool::{Job, Pool, lock};
use super::{Found, Pace, Probe, Reader};
use crate::Root;
use crate::assemble::Fact;
use crate::unread::unread;

pub(crate) struct Schedule {
    root: Root,
    interval: Duration,
    nodes: Vec<Arc<Node>>,
    pool: Pool<Reading>,
    rescan: bool,
    /// How many facts the last sample had. They are large, so a growing list is costly.
    fact_count: usize,
}

struct Node {
    name: String,
    pace: Pace,
    subject: Fact,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// None while the probe runs, so that a stuck probe is never started a second time.
    read: Option<Reader>,
    read_at: Option<Instant>,
    facts: Vec<Fact>,
    children: Vec<Arc<Node>>,
}

/// The state that the probes of one sample share.
struct Round {
    root: Root,
    interval: Duration,
    started: Instant,
    rescan: bool,
}

struct Reading {
    node: Arc<Node>,
    read: Reader,
    round: Arc<Round>,
}

impl Schedule {
    pub fn new(root: Root, interval: Duration, probes: Vec<Probe>) -> Self {
        let nodes = probes.into_iter().map(Node::new).collect();
        Self { root, interval, nodes, pool: Pool::new(), rescan: false, fact_count: 0 }
    }

    pub fn rescan(&mut self) {
        self.rescan = true;
    }

    pub fn run(&mut self, timeout: Duration) -> Vec<Fact> {
        let round = Arc::new(Round {
            root: self.root.clone(),
            interval: self.interval,
            started: Instant::now(),
            rescan: std::mem::take(&mut self.rescan),
        });
        let mut readings = Vec::new();
        find_due(&self.nodes, &round, &mut readings);
        self.pool.run(readings, round.started + timeout);
        let mut facts = Vec::with_capacity(self.fact_count);
        gather(&self.nodes, &mut facts);
        self.fact_count = facts.len();
        facts
    }
}

impl Node {
    fn new(Probe { name, pace, subject, read }: Probe) -> Arc<Self> {
        let state = Mutex::new(State { read: Some(read), ..State::default() });
        Arc::new(Self { name, pace, subject, state })
    }

    fn is_due(&self, read_at: Option<Instant>, round: &Round) -> bool {
        let Some(read_at) = read_at else { return true };
        // Half an interval of slack, so that jitter does not cost a whole one.
        let age = round.started.saturating_duration_since(read_at) + round.interval / 2;
        age >= self.pace.period(round.interval) || (round.rescan && self.pace != Pace::Rare)
    }

    fn unread(&self, obstacle: Obstacle, detail: &str) -> Fact {
        self.subject.clone().with_unread(unread(obstacle, detail))
    }
}

impl Job for Reading {
    fn run(self) -> Vec<Self> {
        let Self { node, mut read, round } = self;
        let found = catch_unwind(AssertUnwindSafe(|| read(&round.root))).unwrap_or_else(|_| {
            Some(Found::from(node.unread(Obstacle::Failed, "a bug in nodewell stopped the read")))
        });
        let mut state = lock(&node.state);
        state.read = Some(read);
        state.read_at = Some(round.started);
        if let Some(Found { facts, probes }) = found {
            state.facts = facts;
            state.children = reconcile(&state.children, probes);
        }
        let mut followers = Vec::new();
        find_due(&state.children, &round, &mut followers);
        followers
    }
}

/// The children of a probe that is due are looked at when it has run.
fn find_due(nodes: &[Arc<Node>], round: &Arc<Round>, readings: &mut Vec<Reading>) {
    for node in nodes {
        let mut state = lock(&node.state);
        if !node.is_due(state.read_at, round) {
            find_due(&state.children, round, readings);
        } else if let Some(read) = state.read.take() {
            readings.push(Reading { node: Arc::clone(node), read, round: Arc::clone(round) });
        }
    }
}

fn reconcile(old: &[Arc<Node>], found: Vec<Probe>) -> Vec<Arc<Node>> {
    let old: HashMap<&str, &Arc<Node>> = old.iter().map(|node| (&*node.name, node)).collect();
    let keep_or_start = |probe: Probe| match old.get(&*probe.name) {
        Some(node) if node.subject == probe.subject => Arc::clone(node),
        _ => Node::new(probe),
    };
    found.into_iter().map(keep_or_start).collect()
}

fn gather(nodes: &[Arc<Node>], facts: &mut Vec<Fact>) {
    for node in nodes {
        let state = lock(&node.state);
        if state.read.is_some() {
            facts.extend_from_slice(&state.facts);
            gather(&state.children, facts);
        } else {
            facts.push(node.unread(Obstacle::TimedOut, "the read did not return in time"));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};
    use std::sync::mpsc;

    use nodewell_proto::Sensor;

    use super::*;

    const LONG: Duration = Duration::from_secs(60);

    /// A probe whose reading is the number of times that it was started.
    fn counting(pace: Pace, starts: &Arc<AtomicU32>, wait: impl Fn() + Send + 'static) -> Probe {
        let starts = Arc::clone(starts);
        Probe::new("", pace, Sensor::default(), move |_| {
            let count = starts.fetch_add(1, Ordering::SeqCst) + 1;
            wait();
            Sensor { celsius: Some(count.into()), ..Sensor::default() }
        })
    }

    fn schedule(probes: Vec<Probe>) -> Schedule {
        Schedule::new(Root::open(None).unwrap(), Duration::from_secs(10), probes)
    }

    fn readings(facts: Vec<Fact>) -> Vec<Option<f64>> {
        crate::assemble::assemble(facts).sensors.iter().map(|sensor| sensor.celsius).collect()
    }

    #[test]
    fn a_stuck_probe_is_started_once_and_holds_up_no_other() {
        let (release, released) = mpsc::channel::<()>();
        let (stuck, healthy) = Default::default();
        let mut schedule = schedule(vec![
            counting(Pace::Live, &stuck, move || _ = released.recv()),
            counting(Pace::Live, &healthy, || {}),
        ]);
        assert_eq!(readings(schedule.run(crate::DEADLINE)), [None, Some(1.0)]);
        let started = Instant::now();
        assert_eq!(readings(schedule.run(LONG)), [None, Some(2.0)]);
        assert!(started.elapsed() < LONG, "a later sample waited for the stuck probe");
        assert_eq!(stuck.load(Ordering::SeqCst), 1);

        drop(release);
        while readings(schedule.run(LONG))[0].is_none() {
            assert!(started.elapsed() < LONG, "the probe never came back");
        }
    }

    #[test]
    fn a_probe_behind_hundreds_of_stuck_ones_is_still_on_time() {
        let gate = Arc::new(Mutex::new(()));
        let _closed = lock(&gate);
        let stuck = |_| {
            let gate = Arc::clone(&gate);
            counting(Pace::Live, &Arc::default(), move || drop(lock(&gate)))
        };
        let mut probes: Vec<_> = (0..200).map(stuck).collect();
        probes.push(counting(Pace::Live, &Arc::default(), || {}));
        assert_eq!(readings(schedule(probes).run(crate::DEADLINE)).pop(), Some(Some(1.0)));
    }

    #[test]
    fn a_costly_probe_is_run_rarely_and_on_a_rescan() {
        let mut schedule = schedule(vec![counting(Pace::Slow, &Arc::default(), || {})]);
        assert_eq!(readings(schedule.run(LONG)), [Some(1.0)]);
        assert_eq!(readings(schedule.run(LONG)), [Some(1.0)]);
        schedule.rescan();
        assert_eq!(readings(schedule.run(LONG)), [Some(2.0)]);
    }
}
