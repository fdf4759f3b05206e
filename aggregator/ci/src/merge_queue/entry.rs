//! The queue as its users see it. These fields are the HTTP API's.

use jiff::Timestamp;
use nodewell_git::Sha;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueueEntry {
    pub id: String,
    pub repo: String,
    pub pull: String,
    pub title: Option<String>,
    pub base_ref: String,
    /// The commit that it is pinned to.
    pub head_sha: Sha,
    pub state: EntryState,
    pub reason: Option<String>,
    pub queued_by: String,
    /// Of the last batch that it was in.
    pub batch_ref: Option<String>,
    pub landed_sha: Option<Sha>,
    pub created_at: Timestamp,
    pub finished_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EntryState {
    Waiting,
    Testing,
    Landed,
    Ejected,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QueuePause {
    pub repo: String,
    pub base_ref: String,
    pub reason: String,
}

/// A pull to queue.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PullChoice {
    pub pull: String,
    /// The commit that the person saw, which this approves too. Without one, the head as it is.
    pub head_sha: Option<Sha>,
}

impl EntryState {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Landed | Self::Ejected)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Testing => "testing",
            Self::Landed => "landed",
            Self::Ejected => "ejected",
        }
    }
}
