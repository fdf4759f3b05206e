//! A run, and how it moves from status to status. Pure: it is handed the time.

use std::time::Duration;

use jiff::Timestamp;
use nodewell_git::Sha;
use nodewell_runner::spec::{Merge, Revision};
use nodewell_runner::{Fault, FaultKind};
use nodewell_workflow::{Event, Superseded, Workflow};
use serde::{Deserialize, Serialize};

use crate::blame::Ruling;
use crate::usage::AttemptReport;

const FIRST_BACKOFF: Duration = Duration::from_secs(2);
const LONGEST_BACKOFF: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Queued,
    Running,
    Success,
    Failure,
    Error,
    Skipped,
    Cancelled,
}

impl Status {
    pub const ALL: [Self; 7] = [
        Self::Queued,
        Self::Running,
        Self::Success,
        Self::Failure,
        Self::Error,
        Self::Skipped,
        Self::Cancelled,
    ];

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Success => "success",
            Self::Failure => "failure",
            Self::Error => "error",
            Self::Skipped => "skipped",
            Self::Cancelled => "cancelled",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    Code,
    Node,
    Infrastructure,
}

impl Cause {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::Node => "node",
            Self::Infrastructure => "infrastructure",
        }
    }
}

/// What an ended run still waits for, and is queued again by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Hold {
    /// A workflow in its `after` did not pass. Unlike other skipped runs, it has not passed either.
    After,
    Credential,
}

/// Its public fields are the HTTP API's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub id: String,
    pub repo: String,
    pub workflow: String,
    pub event: Event,
    #[serde(rename = "ref")]
    pub full_ref: String,
    pub pull: Option<String>,
    pub sha: Sha,
    pub head_sha: Sha,
    /// The branch and commit that a pull or a batch was merged onto.
    pub base_ref: Option<String>,
    pub base_sha: Option<Sha>,
    pub status: Status,
    pub cause: Option<Cause>,
    pub reason: Option<String>,
    pub node: Option<String>,
    pub attempts: u32,
    pub created_at: Timestamp,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    #[serde(skip)]
    pub(crate) schedule: Schedule,
}

/// What only the scheduler needs. It is stored as JSON, so its names are a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Schedule {
    pub after: Vec<String>,
    pub outlives_newer_push: bool,
    pub retries_used: u32,
    pub not_before: Option<Timestamp>,
    pub hold: Option<Hold>,
    /// The step of this attempt that must not run twice, once one has begun.
    pub irreversible_step: Option<String>,
    /// Why it was told to end. Stored, so that a crash does not bring it back.
    pub cancellation: Option<String>,
    /// Its commit is wanted again, too late to stop that cancellation.
    pub is_wanted_back: bool,
    /// Its pull is a stranger's, and nobody has approved this commit.
    pub lacks_approval: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AttemptRecord {
    pub number: u32,
    pub status: Status,
    pub cause: Option<Cause>,
    pub reason: Option<String>,
    pub node: Option<String>,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    #[serde(flatten)]
    pub report: AttemptReport,
}

pub(crate) fn verdict(result: &Result<(), Fault>) -> (Status, Option<Cause>) {
    match result.as_ref().map_err(|fault| fault.kind) {
        Ok(()) => (Status::Success, None),
        Err(FaultKind::Cancelled) => (Status::Cancelled, None),
        Err(FaultKind::StepFailed) => (Status::Failure, Some(Cause::Code)),
        Err(FaultKind::Code) => (Status::Error, Some(Cause::Code)),
        Err(FaultKind::Node) => (Status::Error, Some(Cause::Node)),
        Err(FaultKind::Infrastructure | FaultKind::Credential) => {
            (Status::Error, Some(Cause::Infrastructure))
        }
    }
}

impl Run {
    pub(crate) fn new(subject: &Revision, workflow: &Workflow, now: Timestamp) -> Self {
        let merge = subject.merge.as_ref();
        Self {
            id: nodewell_base::random_id(10),
            repo: subject.repo.clone(),
            workflow: workflow.job.name.clone(),
            event: subject.event,
            full_ref: subject.full_ref.clone(),
            pull: merge.and_then(|merge| merge.pull.clone()),
            sha: subject.sha.clone(),
            head_sha: merge.map_or(&subject.sha, |merge| &merge.head).clone(),
            base_ref: merge.map(|merge| merge.base_ref.clone()),
            base_sha: merge.map(|merge| merge.base.clone()),
            status: Status::Queued,
            cause: None,
            reason: None,
            node: None,
            attempts: 0,
            created_at: now,
            started_at: None,
            finished_at: None,
            schedule: Schedule {
                after: workflow.job.after.clone(),
                outlives_newer_push: workflow.job.superseded == Superseded::Finish,
                ..Schedule::default()
            },
        }
    }

    pub(crate) fn subject(&self) -> Revision {
        let merge = |(base_ref, base)| Merge {
            pull: self.pull.clone(),
            head: self.head_sha.clone(),
            base_ref,
            base,
        };
        Revision {
            repo: self.repo.clone(),
            event: self.event,
            full_ref: self.full_ref.clone(),
            sha: self.sha.clone(),
            merge: self.base_ref.clone().zip(self.base_sha.clone()).map(merge),
        }
    }

    pub fn has_passed(&self) -> bool {
        self.status == Status::Success
            || (self.status == Status::Skipped && self.schedule.hold.is_none())
    }

    /// Whether it is yet to have its last word without anyone asking.
    pub(crate) fn is_pending(&self) -> bool {
        !self.status.has_ended() || self.schedule.hold == Some(Hold::Credential)
    }

    pub(crate) fn begin_attempt(&mut self, now: Timestamp) {
        (self.status, self.cause, self.reason, self.node) = (Status::Running, None, None, None);
        (self.started_at, self.finished_at) = (Some(now), None);
        self.attempts += 1;
    }

    /// Takes the ruling on an attempt, and queues the run again if that may help.
    pub(crate) fn end_attempt_as(
        &mut self,
        ruling: &Ruling,
        retries: u32,
        now: Timestamp,
    ) -> AttemptRecord {
        self.end(ruling.status, ruling.reason.clone(), now);
        self.cause = ruling.cause;
        let record = self.last_attempt();
        if ruling.is_worth_retrying {
            self.try_again(ruling, retries, now);
        }
        if std::mem::take(&mut self.schedule.is_wanted_back) && self.status == Status::Cancelled {
            self.start_over();
        }
        record
    }

    pub(crate) fn may_try_again(&self, retries: u32) -> bool {
        let Schedule { irreversible_step, cancellation, retries_used, .. } = &self.schedule;
        irreversible_step.is_none() && cancellation.is_none() && *retries_used < retries
    }

    fn try_again(&mut self, ruling: &Ruling, retries: u32, now: Timestamp) {
        let fault = ruling.reason.as_deref().unwrap_or_default();
        if let Some(step) = &self.schedule.irreversible_step {
            self.reason = Some(format!(
                "{fault}; it is not tried again, since step {step:?} had begun and may have deployed something"
            ));
        } else if let Some(reason) = self.schedule.cancellation.take() {
            self.end(Status::Cancelled, Some(reason), now);
        } else if ruling.awaits_credential {
            self.schedule.hold = Some(Hold::Credential);
        } else if self.schedule.retries_used < retries {
            let backoff =
                FIRST_BACKOFF.saturating_mul(4_u32.saturating_pow(self.schedule.retries_used));
            self.schedule.not_before = Some(now + backoff.min(LONGEST_BACKOFF));
            self.schedule.retries_used += 1;
            self.wait(Some(format!("it will be tried again: {fault}")));
        }
    }

    pub(crate) fn last_attempt(&self) -> AttemptRecord {
        AttemptRecord {
            number: self.attempts,
            status: self.status,
            cause: self.cause,
            reason: self.reason.clone(),
            node: self.node.clone(),
            started_at: self.started_at,
            finished_at: self.finished_at,
            report: AttemptReport::default(),
        }
    }

    pub(crate) fn end(&mut self, status: Status, reason: Option<String>, now: Timestamp) {
        (self.status, self.cause, self.reason, self.finished_at) =
            (status, None, reason, Some(now));
        self.schedule.hold = None;
    }

    pub(crate) fn wait(&mut self, reason: Option<String>) {
        (self.status, self.cause, self.reason, self.finished_at) =
            (Status::Queued, None, reason, None);
        self.schedule.hold = None;
    }

    /// Its ref or pull is back at its commit. If it was cancelled for one of `reasons`, it is queued
    /// again, now or when its attempt has ended. Gives whether it was.
    pub(crate) fn take_back(&mut self, reasons: &[&str]) -> bool {
        let is_listed =
            |why: &Option<String>| why.as_deref().is_some_and(|it| reasons.contains(&it));
        match self.status {
            Status::Cancelled if is_listed(&self.reason) => self.start_over(),
            Status::Running if is_listed(&self.schedule.cancellation) => {
                self.schedule.is_wanted_back = true;
            }
            _ => return false,
        }
        true
    }

    /// Queues an ended run as if it were new, with all its retries.
    pub(crate) fn start_over(&mut self) {
        self.wait(None);
        let Schedule { after, outlives_newer_push, lacks_approval, .. } =
            std::mem::take(&mut self.schedule);
        self.schedule =
            Schedule { after, outlives_newer_push, lacks_approval, ..Schedule::default() };
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    pub fn queued(repo: &str, workflow: &str) -> Run {
        let sha = Sha::try_from("a".repeat(40)).unwrap();
        let subject = Revision {
            repo: repo.into(),
            event: Event::Push,
            full_ref: "refs/heads/main".into(),
            sha,
            merge: None,
        };
        Run::new(
            &subject,
            &Workflow {
                job: nodewell_workflow::Job { name: workflow.into(), ..Default::default() },
                ..Workflow::default()
            },
            NOW,
        )
    }

    impl Run {
        /// By the runner's word alone.
        pub(crate) fn end_attempt(
            &mut self,
            result: &Result<(), Fault>,
            retries: u32,
            now: Timestamp,
        ) {
            self.end_attempt_as(&Ruling::plain(result), retries, now);
        }
    }

    fn attempt(run: &mut Run, fault: Fault) -> Status {
        run.begin_attempt(NOW);
        run.end_attempt(&Err(fault), 2, NOW);
        run.status
    }

    #[test]
    fn only_what_is_not_the_codes_fault_is_retried_and_not_for_ever() {
        let mut run = queued("a", "ci");
        let statuses = [(); 3].map(|()| attempt(&mut run, Fault::node("lost")));
        assert_eq!(statuses, [Status::Queued, Status::Queued, Status::Error]);
        assert_eq!(run.cause, Some(Cause::Node));
        assert_eq!(attempt(&mut queued("a", "ci"), Fault::code("no image")), Status::Error);
        assert_eq!(attempt(&mut queued("a", "ci"), Fault::step_failed("1")), Status::Failure);
    }

    #[test]
    fn a_run_that_was_told_to_end_is_not_brought_back_by_an_error() {
        let mut run = queued("a", "ci");
        run.schedule.cancellation = Some("superseded".into());
        assert_eq!(attempt(&mut run, Fault::infrastructure("restarted")), Status::Cancelled);
    }

    #[test]
    fn a_run_that_is_wanted_back_while_it_is_cancelled_starts_over_unless_it_had_a_result() {
        let cancelled = || Fault::new(FaultKind::Cancelled, "superseded");
        let ends_as = |why: &str, fault: Fault| {
            let mut run = queued("a", "ci");
            run.begin_attempt(NOW);
            run.schedule.cancellation = Some(why.into());
            run.take_back(&["superseded"]);
            run.end_attempt(&Err(fault), 2, NOW);
            assert!(!run.schedule.is_wanted_back);
            run.status
        };
        assert_eq!(ends_as("superseded", cancelled()), Status::Queued);
        assert_eq!(ends_as("superseded", Fault::infrastructure("restarted")), Status::Queued);
        assert_eq!(ends_as("superseded", Fault::step_failed("1")), Status::Failure);
        assert_eq!(ends_as("by hand", cancelled()), Status::Cancelled);
    }

    #[test]
    fn a_run_that_may_have_deployed_does_not_even_wait_for_a_new_token() {
        let mut run = queued("a", "ci");
        run.schedule.irreversible_step = Some("deploy".into());
        attempt(&mut run, Fault::new(FaultKind::Credential, "expired"));
        assert!(!run.is_pending());
    }
}
