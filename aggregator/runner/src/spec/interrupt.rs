//! Asking an attempt to end early.

/// A request to end early, the weakest first.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Interrupt {
    /// Ignored once a `finish` step has begun. It lets a step that holds a secret end.
    Superseded(String),
    /// Ends the step. `stop` still runs.
    Cancelled(String),
    /// Ends everything at once.
    Aborted(String),
}

impl Interrupt {
    pub fn reason(&self) -> &str {
        let (Self::Superseded(reason) | Self::Cancelled(reason) | Self::Aborted(reason)) = self;
        reason
    }
}
