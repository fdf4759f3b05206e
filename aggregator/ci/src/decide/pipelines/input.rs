//! The inputs and outputs of the state machine.

use nodewell_git::Sha;
use nodewell_workflow::Job;

use crate::model::attempt::{AttemptRecord, Verdict};
use crate::model::ids::{PipelineId, RunId};
use crate::model::pipeline::Pipeline;
use crate::model::repository::{Counters, RefHistory};
use crate::model::revision::Revision;
use crate::model::run::{Rules, Run};
use crate::model::state::{Cancellation, End, Obstacle, Phase, Status};
use crate::model::summary::Summary;

/// Something that happened to one ref.
#[derive(Clone, Debug)]
pub enum Input {
    /// The ref moved, a pull was merged, a batch was built, a schedule ticked, or a person started
    /// a workflow.
    Planned(Plan),
    /// A branch or tag that stood at this commit is gone.
    Deleted(Sha),
    /// A stranger's pull may run at this head.
    Approved(Sha),
    /// The hold after a restore began or ended.
    HoldChanged,

    Retry {
        run: RunId,
        force: bool,
    },
    Cancel {
        runs: Vec<RunId>,
        why: Cancellation,
    },

    /// The dispatcher cannot start the run yet.
    Defer {
        run: RunId,
        obstacle: Obstacle,
    },
    /// The run has waited for as long as it may.
    GiveUp {
        run: RunId,
        end: End,
    },
    /// The artifacts of these workflows in the run's `after` no longer exist.
    InputsGone {
        run: RunId,
        workflows: Vec<String>,
    },
    Start {
        run: RunId,
        sandbox: String,
    },
    /// A run with no stored job has read its job, and the job's rules differ from the stored ones.
    Resolved {
        run: RunId,
        rules: Box<Rules>,
    },
    Progress {
        run: RunId,
        phase: Phase,
        node: Option<String>,
    },
    /// An irreversible step asks to start. It may once this input is accepted and saved.
    Irreversible {
        run: RunId,
        step: String,
    },
    AttemptEnded {
        run: RunId,
        ending: Ending,
    },
    SandboxGone {
        run: RunId,
        sandbox: String,
    },
}

#[derive(Clone, Debug)]
pub struct Ending {
    pub verdict: Verdict,
    /// The node on which the attempt ran, or was to start.
    pub node: Option<String>,
    pub is_sandbox_gone: bool,
    /// The number of retries that the settings allow.
    pub retries: u32,
}

/// The runs that an event asks for. With none, the event still counts as a move of its ref.
#[derive(Clone, Debug)]
pub struct Plan {
    pub id: PipelineId,
    pub revision: Revision,
    pub summary: Summary,
    pub lacks_approval: bool,
    /// Each run comes after those that it waits for.
    pub runs: Vec<PlannedRun>,
}

#[derive(Clone, Debug)]
pub struct PlannedRun {
    pub id: RunId,
    pub workflow: String,
    pub cell: String,
    pub rules: Rules,
    /// `None` if the workflow's file has an error.
    pub job: Option<Job>,
    pub initial_state: InitialState,
}

#[derive(Clone, Debug)]
pub enum InitialState {
    Queued,
    /// Neither the workflow's file nor a file in its `paths` has changed since this commit.
    UnchangedSince(Sha),
    Ended(End),
}

/// The actions of one input are saved in one transaction.
#[derive(Debug)]
pub enum Action {
    /// A new pipeline, with the job of each of its runs.
    AddPipeline(Pipeline, Vec<Option<Job>>),
    SaveRun(Run),
    SaveAttempt(RunId, AttemptRecord),
    SaveHistory(RefHistory),
    SaveCounters(Counters),
    /// Tell the forge of the status of the run's workflow, which all its cells share.
    Report(RunId),
    /// End the run's attempt, once the rest is saved.
    Interrupt(RunId, Cancellation),
}

/// Why an input is not valid in the current state. A refused input changes nothing.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("there is no run {0:?}")]
    NoSuchRun(RunId),
    #[error("run {0} is still {1}")]
    HasNotEnded(RunId, Status),
    #[error("run {0} has ended as {1}")]
    HasEnded(RunId, Status),
    #[error(
        "run {run} may deploy, and the newer run {by} has replaced it; \
         `nodewell retry --force {run}` puts the older commit back"
    )]
    Replaced { run: RunId, by: RunId },
    #[error("run {0} cannot start now")]
    NotReady(RunId),
    #[error("run {0} has no attempt under way")]
    NoAttempt(RunId),
    #[error("{0}")]
    Cancelled(Cancellation),
}

impl Input {
    /// The `concurrency` names in this input. The loaded state must include their runs.
    pub fn concurrency(&self) -> Vec<&String> {
        match self {
            Self::Planned(plan) => plan.runs.iter().flat_map(|it| &it.rules.concurrency).collect(),
            Self::Resolved { rules, .. } => rules.concurrency.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// The run that this input names. The loaded state must include its pipeline, even an ended
    /// one.
    pub fn run(&self) -> Option<&RunId> {
        match self {
            Self::Retry { run, .. }
            | Self::Defer { run, .. }
            | Self::GiveUp { run, .. }
            | Self::InputsGone { run, .. }
            | Self::Start { run, .. }
            | Self::Resolved { run, .. }
            | Self::Progress { run, .. }
            | Self::Irreversible { run, .. }
            | Self::AttemptEnded { run, .. }
            | Self::SandboxGone { run, .. } => Some(run),
            Self::Cancel { runs, .. } => runs.first(),
            Self::Planned(_) | Self::Deleted(_) | Self::Approved(_) | Self::HoldChanged => None,
        }
    }
}
