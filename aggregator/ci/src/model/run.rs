//! A run, and the state transitions that involve no other run. The caller passes the time.

use std::time::Duration;

use jiff::Timestamp;
use nodewell_base::{Backoff, clock};
use nodewell_workflow::{Env, Needs, RunCondition};
use serde::{Deserialize, Serialize};

use super::attempt::{AttemptRecord, Retry, Verdict};
use super::ids::{PipelineId, RunId};
use super::revision::Revision;
use super::state::{Cancellation, Cause, End, Obstacle, Pass, Phase, State, Status, Wait};
use super::summary::Summary;

const BACKOFF: Backoff =
    Backoff::new(Duration::from_secs(2), Duration::from_secs(120)).with_factor(4.0);

/// A run is identified by its pipeline, its workflow and its cell.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub id: RunId,
    pub pipeline: PipelineId,
    /// Its pipeline's number, which orders it among the runs of its ref.
    pub number: u64,
    pub revision: Revision,
    pub summary: Summary,
    pub workflow: String,
    /// The name of the matrix cell. It is empty for a workflow without a matrix.
    pub cell: String,
    pub node: Option<String>,
    pub attempts: u32,
    pub created_at: Timestamp,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    pub(crate) state: State,
    pub(crate) rules: Rules,
    pub(crate) marks: Marks,
}

/// What decisions need to know of a run's job. It is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rules {
    pub after: Vec<String>,
    /// `superseded: finish`.
    pub outlives_newer_push: bool,
    /// A step that runs on this ref has `finish` or a secret.
    pub has_irreversible_step: bool,
    /// The workflow's file mentions artifacts or exports, so later runs may need them.
    pub makes_artifacts: bool,
    /// One of the job's expressions reads the exports of its `after`.
    pub reads_exports: bool,
    /// The event is not a push, and the job varies by event. So a pass justifies no skip.
    pub is_unlike_a_push: bool,
    pub needs: Needs,
    /// Its code comes from someone without write access.
    pub is_from_stranger: bool,
    /// The run tests pulls by people with write access, from branches of the repository itself.
    pub is_from_team: bool,
    pub fail_fast: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrency: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition: Option<Box<RunCondition>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub matrix: Vec<(String, String)>,
    /// The inputs of a start by hand.
    #[serde(skip_serializing_if = "Env::is_empty")]
    pub inputs: Env,
}

/// What has happened to a run besides its state. It is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Marks {
    pub retries_used: u32,
    /// The step that must not run twice, once one has begun.
    pub irreversible_step: Option<String>,
    /// Why its attempt was told to end. A crash must not bring the run back.
    pub cancellation: Option<Cancellation>,
    /// The ref or pull returned too late to stop the cancellation, so the run is requeued when its
    /// attempt ends.
    pub is_wanted_back: bool,
    /// Nobody has approved this commit of a stranger's pull.
    pub lacks_approval: bool,
    /// A person asked for the run, so it runs even on a deleted ref.
    pub is_requested: bool,
    /// A person forced the run to deploy after a newer one.
    pub is_forced: bool,
    /// The artifacts that it needs were rebuilt once, and a second loss is an error.
    pub has_rebuilt_inputs: bool,
    /// The sandbox of a run that others wait for, until it is known to be gone.
    pub sandbox: Option<String>,
}

/// Groups runs by workflow. A workflow's cells are adjacent in a pipeline.
pub(crate) fn by_workflow(runs: &[Run]) -> impl DoubleEndedIterator<Item = &[Run]> {
    runs.chunk_by(Run::is_sibling_of)
}

impl Run {
    pub fn status(&self) -> Status {
        self.state.status()
    }

    pub fn cause(&self) -> Option<Cause> {
        self.state.cause()
    }

    pub fn reason(&self) -> Option<String> {
        self.state.reason()
    }

    /// `WORKFLOW`, or `WORKFLOW/CELL`.
    pub fn name(&self) -> String {
        match self.cell.as_str() {
            "" => self.workflow.clone(),
            cell => format!("{}/{cell}", self.workflow),
        }
    }

    /// The values of its cell, in the file's order.
    pub fn matrix(&self) -> &[(String, String)] {
        &self.rules.matrix
    }

    pub fn inputs(&self) -> &Env {
        &self.rules.inputs
    }

    pub fn after(&self) -> &[String] {
        &self.rules.after
    }

    /// Whether it succeeded, or `paths` or its own `if` skipped it.
    pub fn has_passed(&self) -> bool {
        matches!(
            self.state,
            State::Ended(End::Passed { .. } | End::Skipped { .. } | End::LeftOut { .. })
        )
    }

    /// Whether the run is waiting or running.
    pub fn is_pending(&self) -> bool {
        !matches!(self.state, State::Ended(_))
    }

    /// The passing attempt: the run's own, or the one that justifies its skip.
    pub(crate) fn pass(&self) -> Option<Pass> {
        match &self.state {
            State::Ended(End::Passed { archive, exports }) => Some(Pass {
                run: self.id.clone(),
                attempt: self.attempts,
                archive: archive.clone(),
                exports: exports.clone(),
            }),
            State::Ended(End::Skipped { by }) => by.clone(),
            _ => None,
        }
    }

    /// The exports of its [`Self::pass`].
    pub(crate) fn exports(&self) -> Option<&Env> {
        match &self.state {
            State::Ended(End::Passed { exports, .. }) => Some(exports),
            State::Ended(End::Skipped { by }) => by.as_ref().map(|pass| &pass.exports),
            _ => None,
        }
    }

    /// Whether both are cells of one workflow in one pipeline.
    pub(crate) fn is_sibling_of(&self, other: &Self) -> bool {
        self.number == other.number && self.workflow == other.workflow
    }

    /// The runs of one ref and workflow that may deploy go one pipeline at a time, oldest first.
    pub(crate) fn may_deploy(&self) -> bool {
        self.rules.has_irreversible_step || self.rules.outlives_newer_push
    }

    /// Whether other runs wait until its sandbox is known to be gone.
    pub(crate) fn is_exclusive(&self) -> bool {
        self.may_deploy() || self.rules.concurrency.is_some()
    }

    /// Whether a step failed, or the code caused an error.
    pub(crate) fn has_failed(&self) -> bool {
        self.status() == Status::Failure || self.cause() == Some(Cause::Code)
    }

    /// Whether it ended without passing, and is safe to retry automatically.
    pub(crate) fn may_be_repeated(&self) -> bool {
        !self.is_pending() && !self.has_passed() && self.marks.irreversible_step.is_none()
    }

    pub(crate) fn has_attempt(&self) -> bool {
        matches!(self.state, State::Started(_))
    }

    /// Whether `paths` has skipped it, or may yet.
    pub(crate) fn is_skip(&self) -> bool {
        matches!(
            self.state,
            State::Waiting(Wait::Decision { .. }) | State::Ended(End::Skipped { .. })
        )
    }

    pub(crate) fn is_blocked(&self) -> bool {
        matches!(self.state, State::Ended(End::Blocked(_)))
    }

    /// Whether a later decision may need it. Clean-up leaves its pipeline alone.
    pub(crate) fn is_open(&self) -> bool {
        let revivable = End::Cancelled(Cancellation::RefDeleted { can_return: true });
        self.is_pending() || self.marks.sandbox.is_some() || self.state == State::Ended(revivable)
    }

    pub(crate) fn obstacle(&self) -> Option<&Obstacle> {
        match &self.state {
            State::Waiting(Wait::Admission(obstacle)) => Some(obstacle),
            _ => None,
        }
    }

    pub(crate) fn wait(&mut self, wait: Wait) {
        (self.state, self.finished_at) = (State::Waiting(wait), None);
    }

    pub(crate) fn end(&mut self, end: End, now: Timestamp) {
        (self.state, self.finished_at) = (State::Ended(end), Some(now));
    }

    /// Queues an ended run as if it were new, with all its retries.
    pub(crate) fn start_over(&mut self) {
        self.wait(Wait::Admission(Obstacle::Slot));
        let Marks { lacks_approval, sandbox, .. } = std::mem::take(&mut self.marks);
        self.marks = Marks { lacks_approval, sandbox, ..Marks::default() };
    }

    /// Why it was cancelled, or why its attempt was told to end.
    pub(crate) fn cancellation(&mut self) -> Option<&mut Cancellation> {
        match &mut self.state {
            State::Ended(End::Cancelled(why)) => Some(why),
            _ => self.marks.cancellation.as_mut(),
        }
    }

    /// Undoes a cancellation whose reason matches `is_over`, unless the run may have deployed.
    pub(crate) fn revive(&mut self, is_over: impl Fn(&Cancellation) -> bool) {
        let was_cancelled = self.cancellation().is_some_and(|why| is_over(why));
        match was_cancelled && self.marks.irreversible_step.is_none() {
            true if self.has_attempt() => self.marks.is_wanted_back = true,
            true => self.start_over(),
            false => {}
        }
    }

    pub(crate) fn begin_attempt(&mut self, now: Timestamp) {
        (self.state, self.node) = (State::Started(Phase::Running), None);
        (self.started_at, self.finished_at) = (Some(now), None);
        self.attempts += 1;
    }

    /// Applies an attempt's verdict, and requeues the run if a retry may help.
    pub(crate) fn end_attempt(
        &mut self,
        verdict: Verdict,
        retries: u32,
        now: Timestamp,
    ) -> AttemptRecord {
        let Verdict { end, retry, archive } = verdict;
        let cancellation = self.marks.cancellation.take();
        match (end, &cancellation) {
            (End::Cancelled(_), Some(why)) => self.end(End::Cancelled(why.clone()), now),
            (end, _) => self.end(end, now),
        }
        let record = AttemptRecord { archive, ..self.last_attempt() };
        match (retry, cancellation) {
            (Retry::Never, _) => {}
            _ if self.marks.irreversible_step.is_some() => self.say_why_it_stays_ended(),
            (_, Some(why)) => self.end(End::Cancelled(why), now),
            (retry, None) => self.try_again(retry, retries, now),
        }
        if std::mem::take(&mut self.marks.is_wanted_back)
            && self.status() == Status::Cancelled
            && self.marks.irreversible_step.is_none()
        {
            self.start_over();
        }
        record
    }

    pub(crate) fn may_try_again(&self, retries: u32) -> bool {
        let Marks { irreversible_step, cancellation, retries_used, .. } = &self.marks;
        irreversible_step.is_none() && cancellation.is_none() && *retries_used < retries
    }

    fn say_why_it_stays_ended(&mut self) {
        if let State::Ended(End::Failed { reason, .. } | End::Error { reason, .. }) =
            &mut self.state
            && let Some(step) = &self.marks.irreversible_step
        {
            *reason = format!(
                "{reason}; it is not tried again, since step {step:?} had begun \
                 and may have deployed something"
            );
        }
    }

    fn try_again(&mut self, retry: Retry, retries: u32, now: Timestamp) {
        let fault = self.reason().unwrap_or_default();
        match retry {
            Retry::WithNewCredential { shows_error: true } => {
                self.state = State::Waiting(Wait::Admission(Obstacle::Credential { fault }));
            }
            Retry::WithNewCredential { .. } => {
                self.wait(Wait::Admission(Obstacle::Outage { fault }))
            }
            Retry::AfterBackoff if self.marks.retries_used < retries => {
                self.marks.retries_used += 1;
                let wait = clock::Wait::new(now, BACKOFF.after(self.marks.retries_used));
                self.wait(Wait::Admission(Obstacle::Backoff { wait, fault }));
            }
            Retry::AfterBackoff | Retry::Never => {}
        }
    }

    pub(crate) fn last_attempt(&self) -> AttemptRecord {
        AttemptRecord {
            number: self.attempts,
            status: self.status(),
            cause: self.cause(),
            reason: self.reason(),
            node: self.node.clone(),
            started_at: self.started_at,
            finished_at: self.finished_at,
            archive: None,
            report: Default::default(),
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use nodewell_git::Sha;
    use nodewell_workflow::Event;

    use super::*;
    use crate::model::ids;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    pub fn queued(repo: &str, workflow: &str) -> Run {
        let sha = Sha::try_from("a".repeat(40)).unwrap();
        Run {
            id: ids::generate(),
            pipeline: "p".into(),
            number: 1,
            revision: Revision::of_commit(repo.into(), Event::Push, "refs/heads/main".into(), sha),
            summary: Summary::default(),
            workflow: workflow.into(),
            cell: String::new(),
            node: None,
            attempts: 0,
            created_at: NOW,
            started_at: None,
            finished_at: None,
            state: State::READY,
            rules: Rules::default(),
            marks: Marks::default(),
        }
    }

    pub fn passed() -> End {
        End::Passed { archive: None, exports: Env::new() }
    }

    pub fn error(cause: Cause, retry: Retry) -> Verdict {
        Verdict { end: End::Error { cause, reason: "lost".into() }, retry, archive: None }
    }

    fn attempt(run: &mut Run, verdict: Verdict) -> Status {
        run.begin_attempt(NOW);
        run.end_attempt(verdict, 2, NOW);
        run.status()
    }

    #[test]
    fn an_error_is_retried_but_not_for_ever() {
        let mut run = queued("a", "ci");
        let statuses = [(); 3].map(|()| attempt(&mut run, error(Cause::Node, Retry::AfterBackoff)));
        assert_eq!(statuses, [Status::Queued, Status::Queued, Status::Error]);
        assert_eq!(run.cause(), Some(Cause::Node));
    }

    #[test]
    fn a_run_that_was_told_to_end_comes_back_only_if_it_is_wanted_and_had_no_result() {
        let ends_as = |is_wanted_back, verdict| {
            let mut run = queued("a", "ci");
            run.marks.cancellation = Some(Cancellation::PullClosed);
            run.marks.is_wanted_back = is_wanted_back;
            attempt(&mut run, verdict)
        };
        let restarted = || error(Cause::Infrastructure, Retry::AfterBackoff);
        assert_eq!(ends_as(false, restarted()), Status::Cancelled);
        assert_eq!(ends_as(true, restarted()), Status::Queued);
        assert_eq!(ends_as(true, error(Cause::Code, Retry::Never)), Status::Error);
    }

    #[test]
    fn a_run_that_may_have_deployed_does_not_even_wait_for_a_new_token() {
        let mut run = queued("a", "ci");
        run.marks.irreversible_step = Some("deploy".into());
        let retry = Retry::WithNewCredential { shows_error: true };
        attempt(&mut run, error(Cause::Infrastructure, retry));
        assert!(!run.is_pending() && run.reason().unwrap().contains("may have deployed"));
    }
}
