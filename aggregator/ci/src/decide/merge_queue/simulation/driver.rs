//! Carries out the queue's actions, checks each invariant, and may crash between any two actions.

use std::collections::BTreeMap;
use std::time::Duration;

use super::model::{Change, Simulation, Test, failure, index, sha};
use crate::decide::merge_queue::branch_state::{Batch, BranchState, Candidate, Member};
use crate::decide::merge_queue::machine::{
    Action, BatchRequest, Built, Ejection, Eligibility, Outcome, Rules, World,
};

const POLL: Duration = Duration::from_secs(15);
const RULES: Rules = Rules {
    batch_max: 16,
    first_pause: Duration::from_secs(60),
    gathering: Duration::from_secs(30),
};

impl Simulation {
    pub fn poll(&mut self) {
        self.now += POLL;
        self.finish_runs();
        self.let_people_act();
        let world = self.observe();
        self.let_people_act();
        let actions = self.queue.step(&world, &RULES, self.now);
        self.events.extend(self.queue.red.as_ref().map(|_| "red base"));
        self.events.extend(self.queue.backoff.pause().map(|_| "paused by errors"));
        for action in self.save(actions) {
            self.let_people_act();
            if self.happens(10) {
                return;
            }
            self.act(action, index(world.base.as_str()));
        }
    }

    fn observe(&self) -> World {
        let eligibility = |candidate: &Candidate| {
            let Change { upset, preflight, .. } = self.changes[index(&candidate.entry)].clone();
            let tested = preflight.map_or(Eligibility::Untested, Eligibility::Preflights);
            (candidate.entry.clone(), upset.unwrap_or(tested))
        };
        let test = self.queue.batch.as_ref().map(|batch| &self.tests[index(&batch.full_ref)]);
        let mut history = std::iter::successors(Some(self.base), |it| self.commits[*it].parent);
        World {
            base: sha(self.base),
            barred: None,
            base_has_gate: true,
            eligibility: self.queue.candidates.iter().map(eligibility).collect(),
            outcome: test.map(|test| test.outcome.clone()),
            base_has_batch: test.is_some_and(|test| history.any(|commit| commit == test.commit)),
        }
    }

    /// Carries out the actions that are saved with the state, and returns the others.
    pub fn save(&mut self, mut actions: Vec<Action>) -> Vec<Action> {
        actions.retain(|action| {
            match action {
                Action::Discard(batch) => {
                    let outcome = &mut self.tests[index(&batch.full_ref)].outcome;
                    if matches!(outcome, Outcome::Pending(_)) {
                        *outcome = Outcome::Inconclusive("cancelled".into());
                    }
                }
                Action::Eject(candidate, why) => self.end(index(&candidate.entry), Some(why)),
                Action::Landed(candidate, _) => self.end(index(&candidate.entry), None),
                _ => return true,
            }
            false
        });
        if self.queue.candidates.is_empty() {
            self.queue = BranchState::default();
        } else if self.happens(5) {
            self.queue = serde_json::from_value(serde_json::json!(self.queue)).unwrap();
        }
        actions
    }

    fn end(&mut self, change: usize, ejection: Option<&Ejection>) {
        self.promise(!self.changes[change].has_ended, "an entry ends once");
        let is_on_base = self.commits[self.base].changes.contains(&change);
        self.promise(
            is_on_base == ejection.is_none(),
            "landed means on the base, and no other does",
        );
        self.changes[change].has_ended = true;
        let event = match ejection {
            None => "landed",
            Some(Ejection::Batch { batch, .. }) => {
                let last = &self.tests[index(&batch.full_ref)];
                let is_guilty = self.is_bad(last.commit) && !self.is_bad(last.base);
                self.promise(is_guilty, "only the guilty leave");
                let mut tests = self.tests.iter().filter(|test| test.base == last.base);
                let mut next = |members: &[usize], outcome| {
                    tests.any(|test| test.members == members && test.outcome == outcome)
                };
                let is_proved = next(&[change], failure(1))
                    && next(&[], Outcome::Passed)
                    && next(&[change], failure(1));
                self.promise(is_proved, "a failure is confirmed, on a base that passed");
                "guilty"
            }
            Some(Ejection::Preflight(_)) => {
                self.promise(self.changes[change].fails_preflight, "a flake ejects nobody");
                "pre-flight"
            }
            Some(Ejection::Refused(_)) => {
                self.promise(
                    self.changes[change].is_protected,
                    "only a pull that is refused for itself leaves",
                );
                "refused"
            }
            Some(Ejection::Conflict(_)) => "conflict",
            Some(Ejection::Moved(_)) => "moved",
            Some(Ejection::Closed) => "closed",
            Some(_) => "removed",
        };
        self.events.push(event);
    }

    fn act(&mut self, action: Action, seen_base: usize) {
        let entries = action.entries();
        match action {
            Action::TestPull(candidate) => {
                let change = &mut self.changes[index(&candidate.entry)];
                change.preflight = Some(Outcome::Pending("lint".into()));
                change.preflight_attempts += 1;
            }
            _ if self.happens(5) => self.queue.back_off("cannot push".into(), &RULES, self.now),
            Action::Build(request) => {
                let built = self.build(request, seen_base);
                let actions = self.queue.built(built);
                self.save(actions);
            }
            Action::Land(batch) if batch.base != sha(self.base) => {
                self.events.push("lost the swap");
                self.queue.back_off("stale".into(), &RULES, self.now);
            }
            Action::Land(_)
                if self.refuses_all
                    || entries.iter().any(|it| self.changes[index(it)].is_protected) =>
            {
                let actions = self.queue.refused(&entries, "declined".into(), &RULES, self.now);
                self.save(actions);
            }
            Action::Land(batch) => self.land(&batch),
            _ => unreachable!("{action:?} is done with the save"),
        }
    }

    fn build(&mut self, request: BatchRequest, base: usize) -> Built {
        let (mut built, mut members, mut tip) = (Built::default(), BTreeMap::new(), base);
        if let BatchRequest::Pulls(candidates) = request {
            for change in candidates.iter().map(|candidate| index(&candidate.entry)) {
                let Change { conflicts_with, mends_base, .. } = self.changes[change];
                let clashes = |it: usize| {
                    conflicts_with.is_some_and(|x| self.commits[it].changes.contains(&x))
                };
                if clashes(base) {
                    built
                        .ejections
                        .push((change.to_string().into(), Ejection::Conflict(String::new())));
                } else if !clashes(tip) {
                    let mut commit = self.child_of(tip);
                    self.promise(commit.changes.insert(change), "nothing is put on its base twice");
                    commit.is_broken &= !mends_base;
                    tip = self.commits.len();
                    self.commits.push(commit);
                    members.insert(change, tip);
                }
            }
            if members.is_empty() {
                return built;
            }
        }
        let member = |(change, commit): (&usize, &usize)| Member {
            entry: change.to_string().into(),
            commit: sha(*commit),
            is_squashed: true,
        };
        built.batch = Some(Batch {
            full_ref: self.tests.len().to_string().into(),
            base: sha(base),
            sha: sha(tip),
            members: members.iter().map(member).collect(),
            required: Vec::new(),
            is_landing: false,
        });
        let (members, outcome) = (members.into_keys().collect(), Outcome::Pending("ci".into()));
        self.tests.push(Test { base, commit: tip, members, outcome });
        self.events.push("batch");
        built
    }

    fn land(&mut self, batch: &Batch) {
        let Test { commit, members, outcome, .. } = &self.tests[index(&batch.full_ref)];
        self.promise(batch.sha == sha(*commit) && *outcome == Outcome::Passed, "it was tested");
        for Change { has_ended, preflight, .. } in members.iter().map(|it| &self.changes[*it]) {
            self.promise(!has_ended, "what was ejected does not land");
            self.promise(*preflight == Some(Outcome::Passed), "pre-flights come first");
        }
        if self.commits[self.base].is_broken {
            self.events.push("fix landed on a red base");
        }
        self.base = *commit;
        if self.happens(10) {
            self.queue.back_off("the push gave no answer".into(), &RULES, self.now);
            self.events.push("the swap's answer was lost");
        }
    }
}
