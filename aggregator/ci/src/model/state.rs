//! A run's state, with its reason. It is stored as JSON, so its names are a stored format.
//!
//! The status, cause and reason that users see are derived from the state.

use std::fmt;

use jiff::Timestamp;
use nodewell_base::clock;
use nodewell_git::Sha;
use nodewell_workflow::Env;
use serde::{Deserialize, Serialize};

use super::ids::RunId;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Queued,
    Running,
    Success,
    Failure,
    Error,
    Skipped,
    Cancelled,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Cause {
    Code,
    Node,
    Infrastructure,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Waiting(Wait),
    /// An attempt is under way.
    Started(Phase),
    Ended(End),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wait {
    /// Whether `paths` skips it depends on how this earlier run ends.
    Decision {
        run: RunId,
    },
    Approval {
        head: Sha,
    },
    After {
        workflow: String,
    },
    /// `run` may deploy the same thing, and goes first or still has its sandbox.
    Order {
        run: RunId,
    },
    /// `run` has the same `concurrency`, and goes first or still has its sandbox.
    Turn {
        run: RunId,
        name: String,
    },
    /// The sandbox of its own last attempt is not yet known to be gone.
    OwnSandbox,
    /// The database was restored, and nobody has said `nodewell resume`.
    Resume,
    /// The pipeline lets the run start, and the dispatcher has not started it yet.
    Admission(Obstacle),
}

/// What keeps the dispatcher from starting a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    Slot,
    Backoff {
        wait: clock::Wait,
        fault: String,
    },
    /// The cluster refused our credential. The run shows that as its error until it is replaced.
    Credential {
        fault: String,
    },
    Outage {
        fault: String,
    },
    PullsAreOff,
    /// The run is a stranger's code, and the sandbox would not isolate it.
    NoIsolation {
        why: String,
    },
    Unwatched {
        since: Timestamp,
    },
    Hardware {
        since: Timestamp,
        why: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// The sandbox is not there yet.
    Starting {
        why: String,
    },
    /// Its pod waits for hardware, and the run holds no slot meanwhile.
    Parked {
        why: String,
    },
    Running,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    Passed {
        archive: Option<Archive>,
        #[serde(default, skip_serializing_if = "Env::is_empty")]
        exports: Env,
    },
    /// `paths` skipped the run, which counts as passed. `by` is `None` for a pull or a batch.
    Skipped {
        by: Option<Pass>,
    },
    /// The run's own `if` is false. It counts as passed, and justifies no later skip.
    LeftOut {
        condition: String,
    },
    /// A workflow in the run's `after` did not pass. The run shows as skipped, and has not passed.
    Blocked(Blocker),
    Failed {
        cause: Cause,
        reason: String,
    },
    Error {
        cause: Cause,
        reason: String,
    },
    Cancelled(Cancellation),
}

/// One attempt that passed. Later runs are pinned to it, whatever becomes of its run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    pub run: RunId,
    pub attempt: u32,
    pub archive: Option<Archive>,
    #[serde(default, skip_serializing_if = "Env::is_empty")]
    pub exports: Env,
}

/// The name of the file with one attempt's artifacts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Archive(pub String);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Blocker {
    NotPassed {
        workflow: String,
    },
    Absent {
        workflow: String,
    },
    /// The first format kept only a sentence.
    Described {
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cancellation {
    ByOperator,
    ByPerson {
        name: String,
    },
    NewerPush,
    NewerCommit,
    /// The newer run `by` has deployed, so this one must not deploy after it.
    Replaced {
        by: RunId,
    },
    /// `can_return` holds until the ref is back, at whichever commit.
    RefDeleted {
        can_return: bool,
    },
    /// Another cell of the run's matrix has failed.
    FailFast {
        cell: String,
    },
    PullClosed,
    LeftQueue,
    BatchDiscarded,
    BatchGone,
    Unwatched,
    /// A free-text reason, on which no decision depends.
    Described {
        reason: String,
    },
}

impl Status {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

impl State {
    pub const READY: Self = Self::Waiting(Wait::Admission(Obstacle::Slot));

    pub fn status(&self) -> Status {
        match self {
            Self::Waiting(Wait::Admission(Obstacle::Credential { .. })) => Status::Error,
            Self::Waiting(_) | Self::Started(Phase::Parked { .. }) => Status::Queued,
            Self::Started(_) => Status::Running,
            Self::Ended(End::Passed { .. }) => Status::Success,
            Self::Ended(End::Skipped { .. } | End::LeftOut { .. } | End::Blocked(_)) => {
                Status::Skipped
            }
            Self::Ended(End::Failed { .. }) => Status::Failure,
            Self::Ended(End::Error { .. }) => Status::Error,
            Self::Ended(End::Cancelled(_)) => Status::Cancelled,
        }
    }

    pub fn cause(&self) -> Option<Cause> {
        match self {
            Self::Waiting(Wait::Admission(Obstacle::Credential { .. })) => {
                Some(Cause::Infrastructure)
            }
            Self::Ended(End::Failed { cause, .. } | End::Error { cause, .. }) => Some(*cause),
            _ => None,
        }
    }

    pub fn reason(&self) -> Option<String> {
        match self {
            Self::Waiting(wait) => wait.reason(),
            Self::Started(Phase::Starting { why } | Phase::Parked { why }) => Some(why.clone()),
            Self::Started(Phase::Running) => None,
            Self::Ended(end) => end.reason(),
        }
    }
}

impl Wait {
    fn reason(&self) -> Option<String> {
        Some(match self {
            Self::Decision { run } => {
                format!("it waits for run {run}, and is skipped if that passes")
            }
            Self::Approval { head } => format!("it waits for `/nodewell approve {head}`"),
            Self::After { workflow } => format!("it waits for {workflow}"),
            Self::Order { run } => format!("it waits for run {run}, since both may deploy"),
            Self::Turn { run, name } => {
                format!("it waits for run {run}, since both have the `concurrency` {name:?}")
            }
            Self::OwnSandbox => "it waits until the sandbox of its last attempt is gone".to_owned(),
            Self::Resume => "it may deploy, and waits for `nodewell resume` after a restore".into(),
            Self::Admission(obstacle) => return obstacle.reason(),
        })
    }
}

impl Obstacle {
    fn reason(&self) -> Option<String> {
        Some(match self {
            Self::Slot => return None,
            Self::Backoff { fault, .. } => format!("it will be tried again: {fault}"),
            Self::Credential { fault } => fault.clone(),
            Self::Outage { fault: why } | Self::NoIsolation { why } => format!("it waits: {why}"),
            Self::PullsAreOff => "it waits: the aggregator runs without --pulls".to_owned(),
            Self::Unwatched { .. } => "it waits: its repository is not in the settings".to_owned(),
            Self::Hardware { why, .. } => why.clone(),
        })
    }
}

impl End {
    fn reason(&self) -> Option<String> {
        Some(match self {
            Self::Passed { .. } => return None,
            Self::Skipped { by: None } => "no changed file matches its `paths`".to_owned(),
            Self::Skipped { by: Some(Pass { run, .. }) } => {
                format!("no file in its `paths` has changed since run {run}, which passed")
            }
            Self::LeftOut { condition } => format!("its `if` is false: {condition}"),
            Self::Blocked(Blocker::NotPassed { workflow }) => {
                format!("it runs after {workflow}, which did not pass")
            }
            Self::Blocked(Blocker::Absent { workflow }) => {
                format!("it runs after {workflow}, which does not run here")
            }
            Self::Blocked(Blocker::Described { reason })
            | Self::Failed { reason, .. }
            | Self::Error { reason, .. } => reason.clone(),
            Self::Cancelled(why) => why.to_string(),
        })
    }
}

impl Archive {
    pub fn of(run: &RunId, attempt: u32) -> Self {
        Self(format!("{run}.{attempt}.tar"))
    }
}

impl Cancellation {
    /// Whether a step that may be deploying is left to finish. Other cancellations kill it.
    pub fn lets_deploy_end(&self) -> bool {
        matches!(self, Self::NewerPush | Self::NewerCommit | Self::FailFast { .. })
    }
}

impl fmt::Display for Cancellation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ByOperator => "the operator cancelled it",
            Self::ByPerson { name } => return write!(f, "{name} cancelled it"),
            Self::NewerPush => "superseded by a newer push",
            Self::NewerCommit => "superseded by a newer commit",
            Self::Replaced { by } => return write!(f, "the newer run {by} has replaced it"),
            Self::RefDeleted { .. } => "its ref was deleted",
            Self::FailFast { cell } => {
                return write!(f, "the cell {cell} failed, with `fail_fast`");
            }
            Self::PullClosed => "the pull was closed",
            Self::LeftQueue => "its pull left the merge queue",
            Self::BatchDiscarded => "the queue no longer needs its batch",
            Self::BatchGone => "its batch is gone",
            Self::Unwatched => "its repository is no longer watched",
            Self::Described { reason } => reason,
        })
    }
}
