//! What both ends of an agent's stream must agree on.

mod patch;
mod token;

use std::time::Duration;

pub use self::token::JoinToken;
use crate::Snapshot;

/// The name in an aggregator's certificate, whatever name the agent dials.
pub const SERVER_NAME: &str = "aggregator.nodewell.invalid";

/// The most bytes in one message, and in a snapshot once it is patched.
pub const MAX_MESSAGE_BYTES: usize = 2 << 20;
pub const MAX_CHECKS: usize = 5_000;
pub const MAX_EVENTS_PER_MESSAGE: usize = 100;

/// How long an agent must wait, on average, after a message about a snapshot of this size.
pub fn pause_after(snapshot_bytes: usize) -> Duration {
    Duration::from_millis(50) * (1 + snapshot_bytes / (64 << 10)) as u32
}

/// Whether the text can name a node. Such a name is safe in a path, a label and a terminal.
pub fn check_node_name(name: &str) -> Result<(), &'static str> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_');
    let is_valid = name.len() <= 253
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(is_allowed);
    is_valid.then_some(()).ok_or(
        "a node's name has 1 to 253 letters, digits, dots, hyphens and underscores, \
         and starts with a letter or a digit",
    )
}

impl Snapshot {
    /// Counts without decoding, since a small encoding can stand for a great many empty checks.
    pub fn count_checks(encoded: &[u8]) -> usize {
        const CHECKS_FIELD: u32 = 2;
        let field_at = |start| patch::Field::first(encoded, &(start..encoded.len()));
        std::iter::successors(field_at(0), |field| field_at(field.body.end))
            .filter(|field| field.number == CHECKS_FIELD)
            .count()
    }
}
