//! A seeded fleet whose failures have known causes, and how often each label is right.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;

use super::tests::sha;
use super::*;
use crate::model::test_results::{Label, TestId};

const TESTS: u8 = 60;
const PIPELINES: usize = 400;
/// The first tests are flaky, at these rates.
const FLAKE_RATES: [f64; 6] = [0.01, 0.02, 0.05, 0.1, 0.2, 0.4];
/// One node breaks the test `OF_NODE` from some time on. One kind of CPU breaks `OF_KIND`.
const OF_NODE: u8 = 10;
const OF_KIND: u8 = 11;

struct World {
    rng: Rng,
    nodes: usize,
    /// How likely a branch is to get the node that it had last.
    stickiness: f64,
    node_breaks_at: usize,
    history: Vec<TestedAttempt>,
    commits: usize,
    /// The number of failures, by true cause and by the label that was given.
    counts: BTreeMap<(Label, Label), usize>,
}

/// One commit. `own` is the test that its branch broke, and `inherited` the one that the trunk has.
#[derive(Clone, Copy, Default)]
struct Code {
    own: Option<u8>,
    inherited: Option<u8>,
}

impl World {
    fn run(seed: u64) -> BTreeMap<(Label, Label), usize> {
        let mut rng = Rng::with_seed(seed);
        let mut world = Self {
            nodes: [3, 6, 12, 24][seed as usize % 4],
            stickiness: if seed % 8 < 4 { 0.0 } else { 0.8 },
            node_breaks_at: rng.usize(..PIPELINES / 2),
            rng,
            history: Vec::new(),
            commits: 0,
            counts: BTreeMap::new(),
        };
        let mut on_trunk = None;
        for turn in 0.. {
            if world.commits >= PIPELINES {
                break;
            }
            on_trunk = on_trunk.filter(|_| world.rng.f64() < 0.5);
            let own = world.mistake(if on_trunk.is_some() { 0.0 } else { 0.05 });
            world.push("main", Code { own, inherited: on_trunk });
            on_trunk = on_trunk.or(own);
            for pull in 0..world.rng.usize(..3) {
                let mut own = world.mistake(0.25);
                for _ in 0..world.rng.usize(1..5) {
                    world.push(&format!("{turn}.{pull}"), Code { own, inherited: on_trunk });
                    own = own.filter(|_| world.rng.f64() < 0.6);
                }
            }
        }
        world.counts
    }

    fn mistake(&mut self, chance: f64) -> Option<u8> {
        (self.rng.f64() < chance).then(|| self.rng.u8(..TESTS))
    }

    /// People retry half of the red runs.
    fn push(&mut self, branch: &str, code: Code) {
        self.commits += 1;
        if self.attempt(branch, code) && self.rng.bool() {
            self.attempt(branch, code);
        }
    }

    fn attempt(&mut self, branch: &str, code: Code) -> bool {
        let last = self.history.iter().rfind(|it| *it.context.full_ref == *branch);
        let node = match last.filter(|_| self.rng.f64() < self.stickiness) {
            Some(last) => last.context.node.parse().unwrap(),
            None => self.rng.usize(..self.nodes),
        };
        let is_arm = self.nodes > 3 && node % 3 == 1;
        let cause = |test: u8| match test {
            _ if code.inherited == Some(test) => Some(Label::Base),
            _ if code.own == Some(test) => Some(Label::New),
            OF_NODE if node == 0 && self.commits > self.node_breaks_at => Some(Label::Node),
            OF_KIND if is_arm => Some(Label::Hardware),
            _ => (self.rng.f64() < *FLAKE_RATES.get(usize::from(test))?).then_some(Label::Flaky),
        };
        let causes: Vec<_> = (0..TESTS).map(cause).collect();
        let id = |test| TestId([test; 8]);
        let failures: Vec<_> = (0..).zip(causes).filter_map(|it| Some((id(it.0), it.1?))).collect();
        let context = AttemptContext {
            run: "r".into(),
            attempt: 1,
            number: self.commits as u64,
            full_ref: branch.into(),
            sha: sha(self.commits),
            node: node.to_string(),
            hardware: vec![if is_arm { "arm64" } else { "amd64" }.into()],
        };
        self.history.push(TestedAttempt {
            context,
            ran: Arc::new((0..TESTS).map(id).collect()),
            failed: failures.iter().map(|it| it.0).collect(),
            flaked: TestIds::default(),
        });
        let base = Base { trunk: Some(&"main".into()), sha: None };
        for &(test, cause) in &failures {
            let label = diagnose(&self.history, test, &base).label;
            *self.counts.entry((cause, label)).or_default() += 1;
        }
        !failures.is_empty()
    }
}

/// With `--nocapture` it prints the table of `docs/performance.md`. `SEEDS` sets how many fleets it
/// tries.
#[test]
fn labels_are_mostly_right_and_a_node_is_hardly_ever_wrongly_accused() {
    let seeds = std::env::var("SEEDS").map_or(16, |count| count.parse().unwrap());
    let counts: Vec<_> = (0..seeds).flat_map(World::run).collect();
    let count = |is_it: &dyn Fn(Label, Label) -> bool| {
        let matching = counts.iter().filter(|((cause, label), _)| is_it(*cause, *label));
        matching.map(|(_, count)| *count).sum::<usize>() as f64
    };
    println!("{} failures, {} unknown", count(&|_, _| true), count(&|_, it| it == Label::Unknown));
    let mut misses = Vec::new();
    for (kind, min_precision, min_recall) in [
        (Label::New, 0.75, 0.8),
        (Label::Base, 0.75, 0.8),
        (Label::Flaky, 0.95, 0.8),
        (Label::Node, 0.99, 0.8),
        (Label::Hardware, 0.99, 0.8),
    ] {
        let right = count(&|cause, label| cause == kind && label == kind);
        let (given, real) = (count(&|_, label| label == kind), count(&|cause, _| cause == kind));
        let (precision, recall) = (right / given, right / real);
        println!(
            "| {kind:?} | {right} of {given} ({:.1}%) | {:.0}% |",
            100.0 * precision,
            100.0 * recall
        );
        misses.extend((!(precision >= min_precision && recall >= min_recall)).then_some(kind));
    }
    assert_eq!(misses, []);
}
