//! The messages about the merge queue.

use jiff::Timestamp;
use nodewell_git::Sha;
use serde::{Deserialize, Serialize};
use strum::AsRefStr;

#[derive(Serialize, Deserialize)]
pub struct Queue {
    pub entries: Vec<Entry>,
    pub paused: Vec<Pause>,
    pub next_cursor: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    pub repo: String,
    pub pull: String,
    pub title: Option<String>,
    pub base_ref: String,
    /// The entry is pinned to this commit.
    pub head_sha: Sha,
    pub state: EntryState,
    pub reason: Option<String>,
    pub queued_by: String,
    /// This names the last batch that the entry was in.
    pub batch_ref: Option<String>,
    pub landed_sha: Option<Sha>,
    pub created_at: Timestamp,
    pub finished_at: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, AsRefStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum EntryState {
    Waiting,
    Testing,
    Landed,
    Ejected,
}

impl EntryState {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Landed | Self::Ejected)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Pause {
    pub repo: String,
    pub base_ref: String,
    pub reason: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Addition {
    pub repo: String,
    pub pulls: Vec<PullChoice>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PullChoice {
    pub pull: String,
    /// The person saw this commit, and approves it. Without one, the head is taken as it is.
    pub head_sha: Option<Sha>,
}

#[derive(Serialize, Deserialize)]
pub struct Added {
    pub entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub struct Removal {
    pub repo: String,
    pub pull: String,
}
