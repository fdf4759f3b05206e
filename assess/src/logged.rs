//! Findings from the kernel's log, which wait here until their check ends and takes them.

use nodewell_proto::{CheckId, Grade, Remedy};

use crate::settings::Span;

/// The prefix of the key of every fault that comes from the log.
pub(crate) const KEY_PREFIX: &str = "logged_";

#[derive(Default)]
pub(crate) struct Logged {
    /// While the log is not read, the faults that came from it stay.
    pub is_read: bool,
    pub findings: Vec<Finding>,
}

/// The events of one kind on the subject of one check.
pub(crate) struct Finding {
    pub id: CheckId,
    pub identity: String,
    pub key: &'static str,
    /// Since boot.
    pub count: u64,
    pub window: Span,
    pub line: String,
    /// None while they are too few or too old.
    pub grade: Option<Grade>,
    /// Empty if no event is recent and the events are not a fault.
    pub summary: String,
    pub advice: &'static str,
    pub remedy: Remedy,
    pub is_latched: bool,
}

impl Logged {
    pub fn concerns(&self, id: CheckId, identity: &str) -> bool {
        self.findings.iter().any(|it| it.id == id && it.identity == identity)
    }
}
