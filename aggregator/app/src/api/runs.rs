//! The messages about runs.

use nodewell_ci::{AttemptRecord, Evidence, Hint, Run};
use nodewell_runner::artifacts::Artifact;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct RunList {
    pub runs: Vec<Run>,
    pub next_cursor: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct RunDetail {
    #[serde(flatten)]
    pub run: Run,
    /// For the run's `cause`.
    pub evidence: Vec<Evidence>,
    pub hints: Vec<Hint>,
    pub attempt_history: Vec<AttemptRecord>,
}

#[derive(Serialize, Deserialize)]
pub struct ArtifactList {
    pub artifacts: Vec<Artifact>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Asked {
    pub repo: String,
    pub workflow: String,
    #[serde(rename = "ref")]
    pub ref_name: Option<String>,
}
