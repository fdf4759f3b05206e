//! The state machine of a branch's queue. It takes the world and the time, and returns actions.
//!
//! It acts on the current state and not on events, so a crash needs no code of its own: a lost
//! action is requested again.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use nodewell_git::Sha;

use super::branch_state::{Batch, BranchState, Candidate, Failure, Member, RetryBackoff};
use crate::model::ids::{EntryId, RefName};

#[derive(Clone, Copy)]
pub struct Rules {
    pub batch_max: usize,
    pub first_pause: Duration,
    /// How long a batch waits for pre-flights that are under way.
    pub gathering: Duration,
}

/// Everything here was observed after the queue's last push.
pub struct World {
    pub base: Sha,
    /// Why nothing can be tested on this base.
    pub barred: Option<String>,
    /// An entry that was queued after the observation is missing.
    pub eligibility: HashMap<EntryId, Eligibility>,
    /// The outcome of the current batch.
    pub outcome: Option<Outcome>,
    pub base_has_batch: bool,
    /// Whether the base requires any workflow. If not, a batch is tested by the workflows that it
    /// adds, and there is no base check.
    pub base_has_gate: bool,
}

#[derive(Clone, Debug)]
pub enum Eligibility {
    Out(Ejection),
    /// The entry waits for a person, as for a review.
    Held(String),
    Untested,
    Preflights(Outcome),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Pending(String),
    Passed,
    Failed(Failure),
    /// An error that says nothing about the code.
    Inconclusive(String),
}

#[derive(Clone, Debug)]
pub enum Ejection {
    Conflict(String),
    NothingToLand,
    Preflight(Failure),
    /// The pull adds its base's first required workflow, and fails it.
    FirstWorkflow(Failure),
    /// `others` are the pulls that it first failed with.
    Batch {
        failure: Failure,
        batch: Batch,
        others: Vec<String>,
    },
    /// The remote refuses this pull's push, and has accepted another's.
    Refused(String),
    Moved(Sha),
    Retargeted(RefName),
    Closed,
    BaseGone,
    Removed {
        by: String,
    },
}

#[derive(Debug)]
pub enum Action {
    // These three are saved in the same transaction as the queue's state.
    /// End the batch's runs, and delete its ref.
    Discard(Batch),
    Eject(Candidate, Ejection),
    Landed(Candidate, Member),

    // These are carried out once the state is saved.
    /// Record the pull's runs on today's base, and run the pre-flights again that did not pass.
    TestPull(Candidate),
    /// Push a batch, and then call [`BranchState::built`], [`BranchState::refused`] or
    /// [`BranchState::back_off`].
    Build(BatchRequest),
    /// Move the base to the batch by compare-and-swap. On an error, call [`BranchState::refused`]
    /// or [`BranchState::back_off`].
    Land(Batch),
}

#[derive(Debug)]
pub enum BatchRequest {
    Pulls(Vec<Candidate>),
    /// Run this workflow on the base alone.
    BaseCheck(String),
}

#[derive(Default)]
pub struct Built {
    /// `None` if every pull was left out.
    pub batch: Option<Batch>,
    pub ejections: Vec<(EntryId, Ejection)>,
}

/// One step of the state machine.
pub(super) struct Step<'a> {
    pub queue: &'a mut BranchState,
    pub world: &'a World,
    pub rules: &'a Rules,
    pub now: Timestamp,
    pub actions: Vec<Action>,
}

impl Action {
    /// The entries that this action pushes.
    pub fn entries(&self) -> Vec<EntryId> {
        match self {
            Self::Build(BatchRequest::Pulls(pulls)) => {
                pulls.iter().map(|it| it.entry.clone()).collect()
            }
            Self::Land(batch) => batch.members.iter().map(|it| it.entry.clone()).collect(),
            _ => Vec::new(),
        }
    }
}

impl Ejection {
    /// Whether nothing is wrong with the pull.
    pub fn is_blameless(&self) -> bool {
        matches!(
            self,
            Self::Removed { .. }
                | Self::Retargeted(_)
                | Self::BaseGone
                | Self::Closed
                | Self::Moved(_)
        )
    }

    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Preflight(failure)
            | Self::FirstWorkflow(failure)
            | Self::Batch { failure, .. } => Some(failure),
            _ => None,
        }
    }
}

impl BranchState {
    pub fn step(&mut self, world: &World, rules: &Rules, now: Timestamp) -> Vec<Action> {
        let mut step = Step { queue: self, world, rules, now, actions: Vec::new() };
        step.follow_base();
        for candidate in step.queue.candidates.clone() {
            step.screen(candidate);
        }
        step.judge_batch();
        step.request_batch();
        step.actions
    }

    /// A batch with an entry that has left in the meantime is discarded.
    pub fn built(&mut self, Built { batch, ejections }: Built) -> Vec<Action> {
        let mut actions = Vec::new();
        for (entry, ejection) in ejections {
            actions.extend(self.eject(&entry, ejection));
        }
        if let Some(batch) = batch {
            let is_whole = batch.members.iter().all(|it| self.candidate(&it.entry).is_some());
            match is_whole && !self.candidates.is_empty() {
                true => self.batch = Some(batch),
                false => actions.push(Action::Discard(batch)),
            }
        }
        actions
    }

    pub fn back_off(&mut self, why: String, rules: &Rules, now: Timestamp) {
        self.backoff.add(why, rules.first_pause, now);
        if self.backoff.is_waiting(rules.first_pause, now) {
            self.end_bisection();
        }
    }

    pub fn eject(&mut self, entry: &EntryId, ejection: Ejection) -> Vec<Action> {
        let Some(candidate) = self.take(entry) else { return Vec::new() };
        let is_last = self.candidates.is_empty();
        let batch = self.batch.take_if(|batch| is_last || batch.has(entry));
        batch.map(Action::Discard).into_iter().chain([Action::Eject(candidate, ejection)]).collect()
    }

    fn take(&mut self, entry: &EntryId) -> Option<Candidate> {
        let index = self.candidates.iter().position(|candidate| candidate.entry == *entry)?;
        self.suspects.retain(|suspect| suspect != entry);
        self.confirmation.take_if(|it| it.entry == *entry);
        Some(self.candidates.remove(index))
    }

    pub(super) fn end_bisection(&mut self) {
        (self.suspects, self.batch_mates, self.confirmation) = (Vec::new(), Vec::new(), None);
    }
}

impl Step<'_> {
    /// What was learnt on one base says nothing about the next.
    fn follow_base(&mut self) {
        let Self { queue, world, actions, .. } = self;
        if let Some(batch) =
            queue.batch.take_if(|it| world.base_has_batch && !it.members.is_empty())
        {
            for member in &batch.members {
                actions
                    .extend(queue.take(&member.entry).map(|it| Action::Landed(it, member.clone())));
            }
            queue.backoff = RetryBackoff::default();
            queue.overtake_the_refused();
            actions.push(Action::Discard(batch));
        }
        actions.extend(queue.batch.take_if(|it| it.base != world.base).map(Action::Discard));
        if let Some(batch) = &mut queue.batch {
            batch.is_landing = false;
        }
        queue.confirmation.take_if(|it| it.base != world.base);
        queue.red.take_if(|red| red.base != world.base);
        queue.barred.clone_from(&world.barred);
    }

    /// Decides whether the entry may join a batch, and ejects it if it never can.
    fn screen(&mut self, mut candidate: Candidate) {
        let entry = candidate.entry.clone();
        match self.hold(&mut candidate) {
            Err(ejection) => self.actions.extend(self.queue.eject(&entry, *ejection)),
            Ok(held) => {
                let batch = self.queue.batch.take_if(|batch| held.is_some() && batch.has(&entry));
                self.actions.extend(batch.map(Action::Discard));
                if let Some(old) = self.queue.candidates.iter_mut().find(|it| it.entry == entry) {
                    *old = Candidate { held, ..candidate };
                }
            }
        }
    }

    fn hold(&mut self, candidate: &mut Candidate) -> Result<Option<String>, Box<Ejection>> {
        let outcome = match self.world.eligibility.get(&candidate.entry) {
            None => return Ok(Some("it has just been queued".to_owned())),
            Some(Eligibility::Out(ejection)) => return Err(ejection.clone().into()),
            Some(Eligibility::Held(why)) => return Ok(Some(why.clone())),
            Some(Eligibility::Untested) => {
                self.actions.push(Action::TestPull(candidate.clone()));
                return Ok(Some("it waits for its runs".to_owned()));
            }
            Some(Eligibility::Preflights(outcome)) => outcome,
        };
        let why = match outcome {
            Outcome::Passed => {
                candidate.preflight_failures.clear();
                candidate.backoff = RetryBackoff::default();
                return Ok(None);
            }
            Outcome::Pending(what) => format!("it waits for the pre-flight {what}"),
            Outcome::Failed(Failure { workflow, .. }) if self.queue.red.is_some() => {
                candidate.preflight_failures.clear();
                format!("the pre-flight {workflow} failed, and runs again once the base is green")
            }
            Outcome::Failed(failure) => {
                let earlier = &mut candidate.preflight_failures;
                let first = earlier.iter().find(|it| it.workflow == failure.workflow);
                if failure.attempt.is_none()
                    || first.is_some_and(|it| it.attempt != failure.attempt)
                {
                    return Err(Ejection::Preflight(failure.clone()).into());
                }
                earlier.extend(first.is_none().then(|| failure.clone()));
                self.actions.push(Action::TestPull(candidate.clone()));
                format!("the pre-flight {} failed, and runs once more", failure.workflow)
            }
            Outcome::Inconclusive(why) => {
                if !candidate.backoff.is_waiting(self.rules.first_pause, self.now) {
                    candidate.backoff.add(why.clone(), self.rules.first_pause, self.now);
                    self.actions.push(Action::TestPull(candidate.clone()));
                }
                format!("a pre-flight will be tried again: {why}")
            }
        };
        Ok(Some(why))
    }
}
