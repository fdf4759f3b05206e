//! The messages about pipelines, and about the hold after a restore.

use jiff::Timestamp;
use nodewell_git::Sha;
use serde::{Deserialize, Serialize};

use super::runs::{Event, Run};
use super::status::Status;

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Pipeline {
    pub id: String,
    pub repo: String,
    /// Pipelines count from 1 in each repository.
    pub number: u64,
    pub event: Event,
    #[serde(rename = "ref")]
    pub full_ref: String,
    pub pull: Option<String>,
    #[cfg_attr(test, schemars(with = "String"))]
    pub sha: Sha,
    pub status: Status,
    #[cfg_attr(test, schemars(with = "nodewell_fleet::schema::Time"))]
    pub created_at: Timestamp,
    /// Each workflow comes after those that it waits for.
    pub workflows: Vec<Workflow>,
    pub runs: Vec<Run>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Workflow {
    pub name: String,
    pub after: Vec<String>,
    /// The status of all the workflow's cells together.
    pub status: Status,
    pub passed: bool,
}

impl Pipeline {
    pub fn runs_of(&self, workflow: &str) -> Vec<&Run> {
        self.runs.iter().filter(|run| run.workflow == workflow).collect()
    }
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PipelineFilter {
    /// A repository's name or URL.
    pub repo: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct HoldAnswer {
    pub hold: Option<Hold>,
}

/// What is held back after a restore.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Hold {
    #[cfg_attr(test, schemars(with = "nodewell_fleet::schema::Time"))]
    pub since: Timestamp,
    pub reason: String,
    pub runs: Vec<Run>,
    pub messages: u32,
    pub queued_pulls: usize,
}
