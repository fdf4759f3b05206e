//! The messages about runs.

use std::collections::BTreeMap;

use jiff::Timestamp;
use nodewell_git::Sha;
use serde::{Deserialize, Serialize};
use strum::AsRefStr;

use super::attempts::{Attempt, Remark};
use super::status::{Cause, Status};

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub id: String,
    pub pipeline: String,
    pub repo: String,
    pub workflow: String,
    /// This is the name of its cell, if its workflow has a matrix.
    pub cell: Option<String>,
    #[serde(default)]
    pub matrix: BTreeMap<String, String>,
    /// A start by hand was given these.
    #[serde(default)]
    pub inputs: BTreeMap<String, String>,
    pub event: Event,
    #[serde(rename = "ref")]
    pub full_ref: String,
    pub pull: Option<String>,
    pub sha: Sha,
    pub head_sha: Sha,
    /// These two are of `head_sha`. A run that the first release recorded has neither.
    pub subject: Option<String>,
    pub author: Option<String>,
    /// A pull comes from this branch.
    pub head_branch: Option<String>,
    /// A batch has these pulls.
    #[serde(default)]
    pub pulls: Vec<String>,
    /// A pull or a batch was merged onto this branch, at `base_sha`.
    pub base_ref: Option<String>,
    pub base_sha: Option<Sha>,
    pub status: Status,
    /// A run that was skipped because another did not pass has not passed either.
    pub passed: bool,
    pub cause: Option<Cause>,
    pub reason: Option<String>,
    pub node: Option<String>,
    pub attempts: u32,
    pub created_at: Timestamp,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

impl Run {
    /// Without the address.
    pub fn author_name(&self) -> Option<&str> {
        self.author.as_deref().map(|it| it.rsplit_once(" <").map_or(it, |(name, _)| name))
    }

    /// `WORKFLOW`, or `WORKFLOW/CELL`.
    pub fn name(&self) -> String {
        match &self.cell {
            Some(cell) => format!("{}/{cell}", self.workflow),
            None => self.workflow.clone(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, AsRefStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Event {
    Push,
    Pull,
    Batch,
    Asked,
    Schedule,
}

#[derive(Serialize, Deserialize)]
pub struct RunDetail {
    #[serde(flatten)]
    pub run: Run,
    /// This is why the run has its `cause`.
    pub evidence: Vec<Remark>,
    pub hints: Vec<Remark>,
    pub attempt_history: Vec<Attempt>,
    /// The oldest comes first.
    #[serde(default)]
    pub actions: Vec<Action>,
}

/// What a person did to a run.
#[derive(Serialize, Deserialize)]
pub struct Action {
    /// `start`, `retry` or `cancel`.
    pub action: String,
    pub by: String,
    pub at: Timestamp,
}

#[derive(Default, Serialize, Deserialize)]
pub struct RunFilter {
    /// This is a name or a URL.
    pub repo: Option<String>,
    /// This is a full name or a short one.
    #[serde(rename = "ref")]
    pub ref_name: Option<String>,
    pub workflow: Option<String>,
    pub status: Option<Status>,
    /// A run matches if any of its attempts was there.
    pub node: Option<String>,
    /// A run must match each of its words.
    pub q: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewRun {
    pub repo: String,
    pub workflow: String,
    #[serde(rename = "ref")]
    pub ref_name: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub inputs: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub struct RetryOptions {
    /// A deploy may follow the newer one that has replaced it.
    #[serde(default)]
    pub force: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct AttemptChoice {
    /// With none, it is the last.
    pub attempt: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct ArtifactList {
    pub artifacts: Vec<Artifact>,
}

#[derive(Serialize, Deserialize)]
pub struct Artifact {
    pub path: String,
    pub size_bytes: u64,
}
