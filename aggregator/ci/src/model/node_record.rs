//! A node's run outcomes and quarantine. They are stored as JSON, so fields are only ever added.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::RunId;

const OUTCOMES_KEPT: usize = 50;
/// So many are kept that a node which is still faulty is suspected at its next failure.
const OUTCOMES_KEPT_AFTER_PROBATION: usize = 4;
const REMEMBERED_FOR: Duration = Duration::from_hours(7 * 24);
/// The wait doubles with each failed probation, up to this many times the first.
const MAX_WAIT: u32 = 6;

pub type Records = BTreeMap<String, NodeRecord>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct NodeRecord {
    /// The oldest outcome comes first.
    pub(crate) outcomes: VecDeque<Outcome>,
    /// The checks that failed all through the last run that passed here.
    pub(crate) harmless: Vec<String>,
    last_run: Option<Timestamp>,
    quarantine: Option<Quarantine>,
    failed_probations: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub run: RunId,
    pub attempt: u32,
    /// A hash of the repository and the workflow.
    pub work: u32,
    /// A hash of the commit.
    pub commit: u32,
    pub began: Timestamp,
    pub ended: Timestamp,
    pub result: RunOutcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RunOutcome {
    Passed,
    /// The run failed, and has not been tried on another node.
    Failed,
    PassedElsewhere,
    FailedElsewhereToo,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quarantine {
    pub by: QuarantinedBy,
    pub reason: String,
    pub since: Timestamp,
    pub until: Option<Timestamp>,
    pub next_probation: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum QuarantinedBy {
    Operator,
    Outcomes,
}

impl NodeRecord {
    pub fn quarantine_at(&self, now: Timestamp) -> Option<&Quarantine> {
        self.quarantine.as_ref().filter(|it| it.until.is_none_or(|until| now < until))
    }

    /// Whether the node was quarantined automatically, and not by the operator.
    pub fn is_awaiting_probation(&self) -> bool {
        self.quarantine.as_ref().is_some_and(|it| it.by == QuarantinedBy::Outcomes)
    }

    pub fn last_run(&self) -> Option<Timestamp> {
        self.last_run
    }

    pub fn note_run(&mut self, now: Timestamp) {
        self.last_run = Some(now);
    }

    pub(crate) fn add(&mut self, outcome: Outcome) {
        self.note_run(outcome.ended);
        self.outcomes.retain(|old| outcome.ended < old.ended + REMEMBERED_FOR);
        self.outcomes.push_back(outcome);
        self.keep_last(OUTCOMES_KEPT);
    }

    fn keep_last(&mut self, count: usize) {
        self.outcomes.drain(..self.outcomes.len().saturating_sub(count));
    }

    pub fn put_in_quarantine(&mut self, quarantine: Quarantine) {
        (self.quarantine, self.failed_probations) = (Some(quarantine), 0);
    }

    /// The operator has repaired the node, so its past outcomes are dropped.
    pub fn release(&mut self) {
        self.quarantine = None;
        self.outcomes.clear();
    }

    pub(crate) fn pass_probation(&mut self) {
        self.quarantine = None;
        self.keep_last(OUTCOMES_KEPT_AFTER_PROBATION);
    }

    pub(crate) fn fail_probation(&mut self, first_wait: Duration, now: Timestamp) {
        self.failed_probations += 1;
        self.put_off_probation(first_wait, now);
    }

    pub(crate) fn put_off_probation(&mut self, first_wait: Duration, now: Timestamp) {
        let times = 2_u32.saturating_pow(self.failed_probations).min(MAX_WAIT);
        if let Some(quarantine) = &mut self.quarantine {
            quarantine.next_probation = Some(now + first_wait * times);
        }
    }

    /// Nodes come and go with an autoscaler, and nothing says that one is gone for good.
    pub fn is_forgettable(&self, has_agent: bool, now: Timestamp) -> bool {
        let is_held = self.quarantine_at(now).is_some();
        self.last_run.is_none_or(|at| now > at + REMEMBERED_FOR)
            && (!is_held || (self.is_awaiting_probation() && !has_agent))
    }
}

/// FNV-1a, since it is stored and so must never change.
pub(crate) fn hash(parts: &[&str]) -> u32 {
    let bytes = parts.iter().flat_map(|part| part.bytes().chain([0]));
    bytes.fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
