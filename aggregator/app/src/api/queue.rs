//! The messages about the merge queue.

use nodewell_ci::{PullChoice, QueueEntry, QueuePause};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Queue {
    pub entries: Vec<QueueEntry>,
    pub paused: Vec<QueuePause>,
    pub next_cursor: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Addition {
    pub repo: String,
    pub pulls: Vec<PullChoice>,
}

#[derive(Serialize, Deserialize)]
pub struct Added {
    pub entries: Vec<QueueEntry>,
}

#[derive(Serialize, Deserialize)]
pub struct Removal {
    pub repo: String,
    pub pull: String,
}
