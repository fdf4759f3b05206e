//! A seeded fleet with faults that move, run through the real placement, blame and retry code.
//!
//! Only the world is made up: the runs, the faults, and a scheduler that obeys the placement.
//! `docs/performance.md` has the method and the figures.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use jiff::Timestamp;

use super::Signs;
use super::tests::{TestRun, failed, quiet};
use crate::decide::placement::place;
use crate::decide::placement::tests::{Fleet, problem};
use crate::model::fitness::{NodeFitness, Severity};
use crate::model::state::{Cause, Obstacle};

const SEEDS: u64 = 20;
const SECONDS_BETWEEN_RUNS: i64 = 10;
const RUN_SECONDS: std::ops::RangeInclusive<i64> = 120..=600;
/// The delay from a fault to its check failing, and from its end to the check passing.
const SENSOR_LAG_SECONDS: i64 = 30;
const RUNS_BETWEEN_MOVES: usize = 1_000;
const FAULTY_NODE_FAILS: f64 = 0.8;
const BAD_COMMITS: f64 = 0.05;

#[derive(Clone, Copy)]
struct Setting {
    nodes: usize,
    runs: usize,
    flakes: f64,
    has_faults: bool,
}

const FLEET: Setting = Setting { nodes: 50, runs: 10_000, flakes: 0.01, has_faults: true };

#[derive(Clone, Copy, PartialEq)]
enum Strategy {
    Blind,
    BlindWithOneRetry,
    Nodewell,
}

#[derive(Default)]
struct Tally {
    /// Good commits whose last attempt failed by its node's fault.
    left_red: usize,
    extra_attempts: usize,
    /// Runs that ended with the cause `node`, on a sound node.
    falsely_blamed: usize,
    quarantines_of_sound_nodes: usize,
    sound_seconds: i64,
    sound_seconds_in_quarantine: i64,
}

struct Job {
    case: TestRun,
    is_bad_commit: bool,
}

enum Event {
    Push(usize),
    Start(Job),
    End {
        job: Job,
        node: usize,
        was_alarming: bool,
    },
    /// The check now fails on this node, and on no other.
    Sense(usize),
}

struct Simulation {
    setting: Setting,
    strategy: Strategy,
    /// The generator of commits and faults, which are the same under each strategy.
    script: Rng,
    dice: Rng,
    fleet: Fleet,
    names: Vec<String>,
    /// Two nodes: one with a failing check, and one whose fault no check shows.
    faulty: Vec<usize>,
    events: BTreeMap<(Timestamp, usize), Event>,
    scheduled: usize,
    tally: Tally,
}

impl Simulation {
    fn run(setting: Setting, strategy: Strategy, seed: u64) -> Tally {
        fastrand::seed(seed);
        let names: Vec<_> = (0..setting.nodes).map(|number| format!("n{number:02}")).collect();
        let mut fleet = Fleet::of(0);
        fleet.fitness.nodes.extend(names.iter().map(|name| (name.clone(), NodeFitness::default())));
        let mut script = Rng::with_seed(seed);
        let mut world = Self {
            setting,
            strategy,
            dice: script.fork(),
            script,
            fleet,
            names,
            faulty: Vec::new(),
            events: BTreeMap::new(),
            scheduled: 0,
            tally: Tally::default(),
        };
        world.after(0, Event::Push(0));
        while let Some(((now, _), event)) = world.events.pop_first() {
            world.fleet.now = now;
            match event {
                Event::Push(number) => world.push(number),
                Event::Start(job) => world.start(job),
                Event::End { job, node, was_alarming } => world.end(job, node, was_alarming),
                Event::Sense(node) => world.sense(node),
            }
        }
        world.tally
    }

    fn after(&mut self, seconds: i64, event: Event) {
        self.scheduled += 1;
        let at = self.fleet.now + Duration::from_secs(seconds.unsigned_abs());
        self.events.insert((at, self.scheduled), event);
    }

    fn push(&mut self, number: usize) {
        if self.setting.has_faults && number.is_multiple_of(RUNS_BETWEEN_MOVES) {
            let others = (0..self.setting.nodes).filter(|node| !self.faulty.contains(node));
            let mut others: Vec<_> = others.collect();
            self.script.shuffle(&mut others);
            self.faulty = others[..2].to_vec();
            self.after(SENSOR_LAG_SECONDS, Event::Sense(self.faulty[0]));
        }
        let held = self.fleet.records.iter().filter(|(_, it)| it.is_awaiting_probation());
        let sound = held.filter(|(name, _)| !self.is_faulty(name)).count();
        self.tally.sound_seconds_in_quarantine += sound as i64 * SECONDS_BETWEEN_RUNS;
        self.tally.sound_seconds +=
            (self.names.len() - self.faulty.len()) as i64 * SECONDS_BETWEEN_RUNS;

        let is_bad_commit = self.script.f64() < BAD_COMMITS;
        self.start(Job { case: TestRun::new(), is_bad_commit });
        if number + 1 < self.setting.runs {
            self.after(SECONDS_BETWEEN_RUNS, Event::Push(number + 1));
        }
    }

    fn sense(&mut self, node: usize) {
        self.fleet.fitness.nodes.values_mut().for_each(|node| node.problems.clear());
        self.fleet.node(&self.names[node]).problems.push(problem("disk.smart", Severity::Fail));
    }

    fn start(&mut self, mut job: Job) {
        job.case.begin(&mut self.fleet);
        let node = match self.strategy {
            Strategy::Nodewell => self.schedule(&job),
            _ => self.dice.usize(..self.names.len()),
        };
        let (seconds, was_alarming) = (self.dice.i64(RUN_SECONDS), self.is_alarming(node));
        self.after(seconds, Event::End { job, node, was_alarming });
    }

    /// Any node that the placement allows, each as likely as the next.
    fn schedule(&mut self, job: &Job) -> usize {
        let placement = place(&self.fleet.classifier().world(), &job.case.request).placement;
        if let Some(preferred) = &placement.preferred {
            return self.names.binary_search(preferred).unwrap();
        }
        let spares = placement.excluded.len() + placement.low_priority.len() < self.names.len();
        loop {
            let node = self.dice.usize(..self.names.len());
            let name = &self.names[node];
            if !(placement.excluded.contains(name)
                || (spares && placement.low_priority.contains(name)))
            {
                return node;
            }
        }
    }

    fn end(&mut self, mut job: Job, node: usize, was_alarming: bool) {
        let by_node = self.faulty.contains(&node) && self.dice.f64() < FAULTY_NODE_FAILS;
        let fails = by_node || job.is_bad_commit || self.dice.f64() < self.setting.flakes;
        let retry_after = match self.strategy {
            Strategy::Blind => None,
            Strategy::BlindWithOneRetry => (fails && job.case.run.attempts == 1).then_some(0),
            Strategy::Nodewell => self.classify(&mut job, node, fails, was_alarming),
        };
        match retry_after {
            Some(seconds) => {
                self.tally.extra_attempts += 1;
                self.after(seconds, Event::Start(job));
            }
            None => self.tally.left_red += usize::from(by_node && !job.is_bad_commit),
        }
    }

    /// The classifier learns only what the aggregator would: pass or fail, and the node's checks.
    fn classify(
        &mut self,
        job: &mut Job,
        node: usize,
        fails: bool,
        was_alarming: bool,
    ) -> Option<i64> {
        let failing = || vec![problem("disk.smart", Severity::Fail)];
        let signs = match (was_alarming, self.is_alarming(node)) {
            (true, _) => Signs { failing_from_the_start: failing(), ..quiet() },
            (false, true) => Signs { began_to_fail: failing(), ..quiet() },
            (false, false) => quiet(),
        };
        let result = if fails { failed() } else { Ok(()) };
        let found = job.case.end(&mut self.fleet, &self.names[node], result, &signs);
        for (name, _) in &found.effects.news {
            let is_held = self.fleet.records[name].is_awaiting_probation();
            self.tally.quarantines_of_sound_nodes += usize::from(is_held && !self.is_faulty(name));
        }
        let run = &job.case.run;
        self.tally.falsely_blamed +=
            usize::from(run.cause() == Some(Cause::Node) && !self.faulty.contains(&node));
        let Obstacle::Backoff { wait, .. } = run.obstacle()? else { return None };
        Some(wait.until.duration_since(self.fleet.now).as_secs())
    }

    fn is_faulty(&self, name: &str) -> bool {
        self.faulty.iter().any(|&node| self.names[node] == name)
    }

    fn is_alarming(&self, node: usize) -> bool {
        !self.fleet.fitness.nodes[&self.names[node]].problems.is_empty()
    }
}

fn over_seeds(setting: Setting, strategy: Strategy, seeds: u64) -> Vec<Tally> {
    std::thread::scope(|scope| {
        let start = |seed| scope.spawn(move || Simulation::run(setting, strategy, seed));
        let threads: Vec<_> = (1..=seeds).map(start).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// The mean, and the range over the seeds.
fn spread(tallies: &[Tally], figure: fn(&Tally) -> f64) -> (f64, String) {
    let figures = || tallies.iter().map(figure);
    let mean = figures().sum::<f64>() / tallies.len() as f64;
    let (least, most) = (figures().fold(f64::MAX, f64::min), figures().fold(0.0, f64::max));
    (mean, format!("{mean:.2} ({least:.2} to {most:.2})"))
}

#[test]
fn nodes_leave_few_builds_red_and_sound_ones_are_seldom_in_quarantine() {
    let strategies = [
        ("blind", Strategy::Blind),
        ("blind, one retry", Strategy::BlindWithOneRetry),
        ("nodewell", Strategy::Nodewell),
    ];
    let [blind, retrying, ours] = strategies.map(|(name, strategy)| {
        let tallies = over_seeds(FLEET, strategy, SEEDS);
        let red = spread(&tallies, |it| it.left_red as f64);
        let extra = spread(&tallies, |it| it.extra_attempts as f64);
        let held = spread(&tallies, |it| {
            100.0 * it.sound_seconds_in_quarantine as f64 / it.sound_seconds as f64
        });
        let blamed = spread(&tallies, |it| it.falsely_blamed as f64);
        println!("{name}: left red {}; extra runs {}", red.1, extra.1);
        println!("  sound nodes in quarantine {} %; falsely blamed {}", held.1, blamed.1);
        [red.0, extra.0, held.0]
    });
    assert!((280.0..330.0).contains(&blind[0]), "2/50 × 80% × 95% of the runs is 304");
    assert!(ours[0] <= blind[0] / 5.0);
    assert!(ours[1] < retrying[1] / 2.0);
    assert!(ours[2] < 1.0);
}

#[test]
fn a_test_that_is_flaky_everywhere_quarantines_nothing() {
    for (nodes, flakes) in [(3, 0.1), (3, 0.3), (3, 0.5), (20, 0.3)] {
        let setting = Setting { nodes, runs: 2_000, flakes, has_faults: false };
        let tallies = over_seeds(setting, Strategy::Nodewell, 5);
        let quarantines: usize = tallies.iter().map(|it| it.quarantines_of_sound_nodes).sum();
        let extra = spread(&tallies, |it| it.extra_attempts as f64).1;
        println!("{nodes} nodes, {flakes} flaky: {quarantines} quarantines; extra runs {extra}");
        assert_eq!(quarantines, 0);
    }
}
