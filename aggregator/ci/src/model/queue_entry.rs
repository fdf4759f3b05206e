//! The merge queue as its users see it.

use jiff::Timestamp;
use nodewell_git::Sha;

use super::ids::{EntryId, PullId, RefName, RepoName};

#[derive(Clone, Debug, PartialEq)]
pub struct QueueEntry {
    pub id: EntryId,
    pub repo: RepoName,
    pub pull: PullId,
    pub title: Option<String>,
    pub base_ref: RefName,
    /// The commit that was queued.
    pub head_sha: Sha,
    pub state: EntryState,
    pub reason: Option<String>,
    pub queued_by: String,
    /// The ref of the last batch that had this entry.
    pub batch_ref: Option<RefName>,
    pub landed_sha: Option<Sha>,
    pub created_at: Timestamp,
    pub finished_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum EntryState {
    Waiting,
    Testing,
    Landed,
    Ejected,
}

#[derive(Clone, Debug)]
pub struct QueuePause {
    pub repo: RepoName,
    pub base_ref: RefName,
    pub reason: String,
}

/// A pull to queue.
#[derive(Clone, Debug)]
pub struct PullChoice {
    pub pull: PullId,
    /// The commit that the person saw, which queueing also approves. `None` takes the current head.
    pub head_sha: Option<Sha>,
}

impl EntryState {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Landed | Self::Ejected)
    }
}
