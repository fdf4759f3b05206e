//! The messages about pipelines, and about the hold after a restore.

use jiff::Timestamp;
use nodewell_git::Sha;
use serde::{Deserialize, Serialize};

use super::runs::{Event, Run};
use super::status::Status;

#[derive(Serialize)]
pub struct Pipeline {
    pub id: String,
    pub repo: String,
    pub number: u64,
    pub event: Event,
    #[serde(rename = "ref")]
    pub full_ref: String,
    pub pull: Option<String>,
    pub sha: Sha,
    pub status: Status,
    pub created_at: Timestamp,
    pub runs: Vec<Run>,
}

#[derive(Deserialize)]
pub struct PipelineFilter {
    /// This is a name or a URL.
    pub repo: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct HoldAnswer {
    pub hold: Option<Hold>,
}

#[derive(Serialize, Deserialize)]
pub struct Hold {
    pub since: Timestamp,
    pub reason: String,
    pub runs: Vec<Run>,
    pub messages: u32,
    pub queued_pulls: usize,
}
