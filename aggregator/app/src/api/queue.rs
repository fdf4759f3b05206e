//! The messages about the merge queue.

use jiff::Timestamp;
use nodewell_git::Sha;
use serde::{Deserialize, Serialize};
use strum::AsRefStr;

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Queue {
    pub entries: Vec<Entry>,
    pub paused: Vec<Pause>,
    pub next_cursor: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "QueueEntry"))]
pub struct Entry {
    pub id: String,
    pub repo: String,
    pub pull: String,
    pub title: Option<String>,
    pub base_ref: String,
    /// The commit that the entry is pinned to.
    #[cfg_attr(test, schemars(with = "String"))]
    pub head_sha: Sha,
    pub state: EntryState,
    pub reason: Option<String>,
    pub queued_by: String,
    /// The ref of the last batch that the entry was in.
    pub batch_ref: Option<String>,
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub landed_sha: Option<Sha>,
    #[cfg_attr(test, schemars(with = "nodewell_fleet::schema::Time"))]
    pub created_at: Timestamp,
    #[cfg_attr(test, schemars(with = "Option<nodewell_fleet::schema::Time>"))]
    pub finished_at: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, AsRefStr)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Pause {
    pub repo: String,
    pub base_ref: String,
    pub reason: String,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "QueueAddition"))]
#[serde(deny_unknown_fields)]
pub struct Addition {
    pub repo: String,
    pub pulls: Vec<PullChoice>,
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct PullChoice {
    pub pull: String,
    /// The commit that the person saw and approves. The default is the current head.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub head_sha: Option<Sha>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "QueueAdded"))]
pub struct Added {
    pub entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Removal {
    pub repo: String,
    pub pull: String,
}
