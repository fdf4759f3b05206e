//! The messages about pipelines, and about the hold after a restore.

use jiff::Timestamp;
use nodewell_git::Sha;
use serde::{Deserialize, Serialize};

use super::runs::{Event, Run};
use super::status::Status;

#[derive(Serialize, Deserialize)]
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
    /// Each comes after those that it waits for.
    pub workflows: Vec<Workflow>,
    pub runs: Vec<Run>,
}

#[derive(Serialize, Deserialize)]
pub struct Workflow {
    pub name: String,
    pub after: Vec<String>,
    /// This is of all its cells together.
    pub status: Status,
    pub passed: bool,
}

impl Pipeline {
    pub fn runs_of(&self, workflow: &str) -> Vec<&Run> {
        self.runs.iter().filter(|run| run.workflow == workflow).collect()
    }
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
