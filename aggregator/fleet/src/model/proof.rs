//! Whether a node has shown that it can do work. `ci` runs the workflow, and this records the
//! results.

use std::time::Duration;

use jiff::Timestamp;
use nodewell_assess::outliers;
use nodewell_proto::{Check, Grade};
use serde::{Deserialize, Serialize};

use super::input::clipped;

pub const PROOF_CHECK: &str = "fleet.proof";
/// A busy cluster may have no room for a scheduled proof for a while.
const MAX_STUCK: Duration = Duration::from_hours(24);
const AGAIN_IF_SLOW: Duration = Duration::from_hours(1);

/// Stored as JSON, so fields are only ever added.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProofRecord {
    /// The node takes no work until it has passed.
    pub owed: Option<PendingProof>,
    /// When the node last passed, or the operator waived the proof.
    pub passed_at: Option<Timestamp>,
    /// When the first and the last try since then ended. None of them passed.
    pub failed_tries: Option<(Timestamp, Timestamp)>,
    /// Which workflow it last passed with the node to itself, and in how many seconds.
    pub time: Option<(String, f64)>,
    pub problem: Option<Check>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PendingProof {
    pub cause: ProofCause,
    pub since: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ProofCause {
    Enrolment,
    Repair,
    Reinstall,
}

/// How one try ended.
pub enum ProofOutcome {
    /// `workflow` identifies the workflow's version. There are no `seconds` if a run shared the
    /// node.
    Passed {
        workflow: String,
        seconds: Option<f64>,
    },
    Failed(String),
    /// The proof could not be run, which says nothing of the node.
    NotRun(String),
}

/// Where a node stands with its proof.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct ProofSummary {
    /// Why the node owes a proof. While it owes one, it takes no run.
    pub owed: Option<ProofCause>,
    #[cfg_attr(feature = "json-schema", schemars(with = "Option<crate::schema::Time>"))]
    pub passed_at: Option<Timestamp>,
    pub seconds: Option<f64>,
}

impl ProofSummary {
    pub fn in_words(&self) -> String {
        let took = self.seconds.map(|seconds| format!(", in {seconds:.0} s")).unwrap_or_default();
        match (self.owed, self.passed_at) {
            (Some(cause), _) => format!("It must pass its proof after its {cause}."),
            (None, Some(at)) => format!("It last passed its proof at {at:.0}{took}."),
            (None, None) => "It has not passed its proof yet.".to_owned(),
        }
    }
}

impl ProofRecord {
    /// When the next proof is due. A slow proof may have been bad luck, so it is soon repeated.
    pub fn due_at(&self, every: Duration, problems: &[&Check]) -> Timestamp {
        let is_slow = problems.iter().any(|check| check.id == outliers::SPEED);
        let wait = if is_slow { every.min(AGAIN_IF_SLOW) } else { every };
        self.passed_at
            .filter(|_| self.owed.is_none() && self.failed_tries.is_none())
            .map_or(Timestamp::MIN, |at| at + wait)
    }

    /// The next try is due at once.
    pub(crate) fn owe(&mut self, cause: ProofCause, now: Timestamp) {
        (self.owed, self.failed_tries) = (Some(PendingProof { cause, since: now }), None);
    }

    pub(crate) fn mark_passed(&mut self, now: Timestamp) {
        *self = Self { passed_at: Some(now), time: self.time.take(), ..Self::default() };
    }

    pub(crate) fn take(&mut self, node: &str, outcome: ProofOutcome, now: Timestamp) {
        let first = self.failed_tries.map_or(now, |(first, _)| first);
        self.failed_tries = Some((first, now));
        let problem = |grade: Grade, summary: String, advice: String| Check {
            id: PROOF_CHECK.into(),
            grade: grade.into(),
            summary: clipped(&summary),
            advice: format!("`nodewell nodes proof {node}` prints the log. {advice}"),
            ..Check::default()
        };
        match outcome {
            ProofOutcome::Passed { workflow, seconds } => {
                self.mark_passed(now);
                self.time = seconds.map(|seconds| (workflow, seconds)).or(self.time.take());
            }
            ProofOutcome::Failed(reason) => {
                let advice =
                    "It is tried again by itself, and at once after `nodes undrain`.".into();
                self.problem =
                    Some(problem(Grade::Fail, format!("it failed its proof: {reason}"), advice));
            }
            // A proof that was not run does not clear a failure.
            ProofOutcome::NotRun(_)
                if self.problem.as_ref().is_some_and(|it| it.grade() == Grade::Fail) => {}
            ProofOutcome::NotRun(reason) if self.owed.is_some() || now >= first + MAX_STUCK => {
                let advice =
                    "If the node is not one of the cluster's, add it to `monitor_only`.".into();
                self.problem = Some(problem(
                    Grade::Warn,
                    format!("its proof could not be run: {reason}"),
                    advice,
                ));
            }
            ProofOutcome::NotRun(_) => {}
        }
    }

    pub(crate) fn summary(&self) -> ProofSummary {
        ProofSummary {
            owed: self.owed.map(|pending| pending.cause),
            passed_at: self.passed_at,
            seconds: self.time.as_ref().map(|(_, seconds)| *seconds),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proof_that_cannot_be_run_warns_only_where_that_matters_and_ends_no_failure() {
        let mut record = ProofRecord::default();
        let mut grade_after = |outcome, hours| {
            record.take("n", outcome, Timestamp::UNIX_EPOCH + Duration::from_hours(hours));
            record.problem.as_ref().map(Check::grade)
        };
        let not_run = || ProofOutcome::NotRun("no room".into());
        assert_eq!([grade_after(not_run(), 0), grade_after(not_run(), 23)], [None; 2]);
        assert_eq!(grade_after(not_run(), 24), Some(Grade::Warn));
        assert_eq!(grade_after(ProofOutcome::Failed("cpu".into()), 25), Some(Grade::Fail));
        assert_eq!(grade_after(not_run(), 26), Some(Grade::Fail));
        assert_eq!(
            grade_after(ProofOutcome::Passed { workflow: "a".into(), seconds: None }, 27),
            None
        );
        assert_eq!(grade_after(not_run(), 28), None);

        record.owe(ProofCause::Repair, Timestamp::UNIX_EPOCH);
        record.take("n", not_run(), Timestamp::UNIX_EPOCH);
        assert_eq!(record.problem.map(|it| it.grade()), Some(Grade::Warn));
    }
}
