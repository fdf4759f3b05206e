//! A repository, its people and its runners.

use std::collections::BTreeSet;

use jiff::Timestamp;
use nodewell_git::Sha;

use crate::decide::merge_queue::branch_state::{BranchState, Candidate, Failure};
use crate::decide::merge_queue::machine::{Ejection, Eligibility, Outcome};

/// A pull at one head. Its index is the id of the pull's entry too.
#[derive(Clone, Default)]
pub struct Change {
    pub fails: bool,
    pub fails_preflight: bool,
    pub fails_with: Option<usize>,
    pub conflicts_with: Option<usize>,
    pub mends_base: bool,
    /// The remote refuses every push that holds it.
    pub is_protected: bool,
    /// Set by a push, a closing or a review that is withdrawn.
    pub upset: Option<Eligibility>,
    pub preflight: Option<Outcome>,
    pub preflight_attempts: u32,
    /// No pull meets a flaky test twice, so none that is innocent may ever be blamed.
    pub has_flaked: bool,
    pub has_ended: bool,
}

#[derive(Clone, Default)]
pub struct Commit {
    pub parent: Option<usize>,
    pub changes: BTreeSet<usize>,
    pub is_broken: bool,
}

/// The runs of one batch.
pub struct Test {
    pub base: usize,
    pub commit: usize,
    pub members: Vec<usize>,
    pub outcome: Outcome,
}

#[derive(Default)]
pub struct Simulation {
    pub is_stormy: bool,
    pub events: Vec<&'static str>,
    seed: u64,
    random: fastrand::Rng,
    pub now: Timestamp,
    pub queue: BranchState,
    pub changes: Vec<Change>,
    pub commits: Vec<Commit>,
    pub base: usize,
    pub tests: Vec<Test>,
    /// The polls for which every run ends in an error.
    outage: u32,
    /// The account has lost its right to push.
    pub refuses_all: bool,
}

pub fn sha(commit: usize) -> Sha {
    Sha::try_from(format!("{commit:040}")).unwrap()
}

pub fn index(text: &str) -> usize {
    text.parse().unwrap()
}

pub fn failure(attempt: u32) -> Outcome {
    let attempt = Some(("run".into(), attempt));
    Outcome::Failed(Failure { workflow: "ci".into(), reason: String::new(), attempt })
}

impl Simulation {
    pub fn new(seed: u64) -> Self {
        let random = fastrand::Rng::with_seed(seed);
        Self { seed, random, commits: vec![Commit::default()], ..Self::default() }
    }

    pub fn open_and_queue(&mut self, change: Change) {
        let id = self.changes.len().to_string();
        let head = sha(self.changes.len());
        self.queue.candidates.push(Candidate::new((&id).into(), (&id).into(), id, head, None));
        self.changes.push(change);
    }

    /// Polls until the queue is empty, which it must become once a red base is mended.
    pub fn settle(&mut self) {
        for change in &mut self.changes {
            change.upset.take_if(|upset| matches!(upset, Eligibility::Held(_)));
        }
        if self.commits[self.base].is_broken {
            self.open_and_queue(Change { mends_base: true, ..Change::default() });
        }
        for poll in 0..2000 {
            // A refused pull leaves only once another has landed, and a red base needs its fix
            // first.
            if poll % 100 == 99 {
                self.open_and_queue(Change { mends_base: true, ..Change::default() });
            }
            if self.queue.candidates.is_empty() {
                let is_running = |test: &Test| matches!(test.outcome, Outcome::Pending(_));
                self.promise(!self.tests.iter().any(is_running), "an idle queue runs nothing");
                return self.promise(self.changes.iter().all(|it| it.has_ended), "none is lost");
            }
            self.poll();
        }
        self.promise(false, "every entry ends");
    }

    #[track_caller]
    pub fn promise(&self, is_kept: bool, promise: &str) {
        assert!(is_kept, "seed {}: {promise}\n{:#?}", self.seed, self.queue);
    }

    pub fn happens(&mut self, percent: u32) -> bool {
        self.is_stormy && self.random.u32(..100) < percent
    }

    pub fn let_people_act(&mut self) {
        let queued: Vec<_> = self.queue.candidates.iter().map(|it| index(&it.entry)).collect();
        let one = self.random.choice(queued);
        if self.happens(9) {
            let change = Change {
                fails: self.happens(12),
                fails_preflight: self.happens(6),
                fails_with: one.filter(|_| self.happens(10)),
                conflicts_with: one.filter(|_| self.happens(10)),
                mends_base: self.happens(25),
                is_protected: self.happens(8),
                ..Change::default()
            };
            self.open_and_queue(change);
        }
        if self.happens(2) {
            let commit = Commit { is_broken: self.happens(30), ..self.child_of(self.base) };
            self.base = self.commits.len();
            self.commits.push(commit);
        }
        let Some(one) = one.filter(|_| self.happens(4)) else { return };
        let upset = &mut self.changes[one].upset;
        match self.random.u32(..6) {
            _ if upset.take_if(|upset| matches!(upset, Eligibility::Held(_))).is_some() => {}
            _ if upset.is_some() => {}
            0 => *upset = Some(Eligibility::Out(Ejection::Moved(sha(0)))),
            1 => *upset = Some(Eligibility::Out(Ejection::Closed)),
            2 => *upset = Some(Eligibility::Held("a review is missing".into())),
            _ if self.queue.is_landing(&one.to_string().into()) => {
                self.events.push("removal refused")
            }
            _ => {
                let by = "someone".to_owned();
                let actions = self.queue.eject(&one.to_string().into(), Ejection::Removed { by });
                self.save(actions);
            }
        }
    }

    pub fn child_of(&self, parent: usize) -> Commit {
        Commit { parent: Some(parent), ..self.commits[parent].clone() }
    }

    pub fn is_bad(&self, commit: usize) -> bool {
        let Commit { changes, is_broken, .. } = &self.commits[commit];
        let is_bad =
            |it: &Change| it.fails || it.fails_with.is_some_and(|it| changes.contains(&it));
        *is_broken || changes.iter().any(|change| is_bad(&self.changes[*change]))
    }

    pub fn finish_runs(&mut self) {
        self.outage = if self.happens(1) { 20 } else { self.outage.saturating_sub(1) };
        for change in 0..self.changes.len() {
            if matches!(self.changes[change].preflight, Some(Outcome::Pending(_))) {
                let Change { fails_preflight, preflight_attempts, .. } = self.changes[change];
                let outcome = self.run(fails_preflight, &[change], preflight_attempts);
                self.changes[change].preflight = Some(outcome);
            }
        }
        for test in 0..self.tests.len() {
            if let Test { outcome: Outcome::Pending(_), commit, members, .. } = &self.tests[test] {
                self.tests[test].outcome = self.run(self.is_bad(*commit), &members.clone(), 1);
            }
        }
    }

    fn run(&mut self, is_bad: bool, changes: &[usize], attempt: u32) -> Outcome {
        if self.happens(30) {
            Outcome::Pending("ci".into())
        } else if self.outage > 0 || self.happens(5) {
            Outcome::Inconclusive("the node was lost".into())
        } else if is_bad {
            failure(attempt)
        } else if self.happens(10) && changes.iter().all(|it| !self.changes[*it].has_flaked) {
            changes.iter().for_each(|it| self.changes[*it].has_flaked = true);
            self.events.push("flake");
            failure(attempt)
        } else {
            Outcome::Passed
        }
    }
}
