//! One attempt at a run: its verdict, and its record.

use jiff::Timestamp;

use super::report::AttemptReport;
use super::state::{Archive, Cause, End, Status};

#[derive(Clone, Debug)]
pub struct AttemptRecord {
    pub number: u32,
    pub status: Status,
    pub cause: Option<Cause>,
    pub reason: Option<String>,
    pub node: Option<String>,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    /// Its artifacts, which clean-up may have removed since.
    pub(crate) archive: Option<Archive>,
    pub report: AttemptReport,
}

/// How an attempt ended.
#[derive(Clone, Debug)]
pub(crate) struct Verdict {
    pub end: End,
    pub retry: Retry,
    pub archive: Option<Archive>,
}

/// When another attempt may help.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Retry {
    Never,
    AfterBackoff,
    /// The attempt does not count as a retry. One run shows the refused credential as its error,
    /// and the others only wait.
    WithNewCredential {
        shows_error: bool,
    },
}
