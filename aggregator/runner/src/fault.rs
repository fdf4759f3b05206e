//! Why an attempt did not pass.

use std::error::Error;
use std::fmt::Display;

use nodewell_base::root_cause;
use nodewell_git::CheckoutError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// A step failed, or went over one of the run's limits.
    StepFailed,
    /// The run could not be done, because of what was committed.
    Code,
    Node,
    Infrastructure,
    /// The cluster refuses our credential, so no attempt can work until it is replaced.
    Credential,
    Cancelled,
}

impl FaultKind {
    pub(crate) fn status(self) -> &'static str {
        match self {
            Self::StepFailed => "failure",
            Self::Cancelled => "cancelled",
            Self::Code | Self::Node | Self::Infrastructure | Self::Credential => "error",
        }
    }
}

/// A detail of a fault, for blame that needs more than the fault's kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// The OOM killer struck, at the run's own limit or on the whole host.
    OutOfMemory,
    /// The run broke one of its limits or rules, other than memory and time.
    OwnLimit,
    NodeLost,
    /// The node evicted the pod because it was short of memory or disk.
    Evicted,
    /// No node had what the workflow `needs`.
    UnmetNeed,
    /// The pod did not get the transfer helper. The attempt then does without.
    NoHelper,
    /// The aggregator itself ended the attempt.
    Aborted,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct Fault {
    pub kind: FaultKind,
    /// One sentence, on one line.
    pub reason: String,
    pub sign: Option<Sign>,
}

impl Fault {
    const MAX_REASON_CHARS: usize = 1000;

    pub fn new(kind: FaultKind, reason: impl Display) -> Self {
        let words = reason.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
        let reason =
            words.chars().filter(|c| !c.is_control()).take(Self::MAX_REASON_CHARS).collect();
        Self { kind, reason, sign: None }
    }

    pub fn with(self, sign: Sign) -> Self {
        Self { sign: Some(sign), ..self }
    }

    pub fn step_failed(reason: impl Display) -> Self {
        Self::new(FaultKind::StepFailed, reason)
    }

    pub fn code(reason: impl Display) -> Self {
        Self::new(FaultKind::Code, reason)
    }

    pub fn node(reason: impl Display) -> Self {
        Self::new(FaultKind::Node, reason)
    }

    pub fn infrastructure(reason: impl Display) -> Self {
        Self::new(FaultKind::Infrastructure, reason)
    }

    /// For `map_err`: an infrastructure fault that says what could not be done, and the root cause.
    pub(crate) fn cannot<E: Error>(action: impl Display) -> impl FnOnce(E) -> Self {
        move |error| Self::infrastructure(format!("cannot {action}: {}", root_cause(&error)))
    }
}

impl From<CheckoutError> for Fault {
    fn from(error: CheckoutError) -> Self {
        match error {
            CheckoutError::Commit(reason) => Self::code(reason),
            CheckoutError::Git(error) => Self::infrastructure(error),
        }
    }
}
