//! The messages about runs.

use std::collections::BTreeMap;

use jiff::Timestamp;
use nodewell_git::Sha;
use serde::{Deserialize, Serialize};
use strum::AsRefStr;

use super::attempts::{Attempt, Remark};
use super::status::{Cause, Status};

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Run {
    pub id: String,
    pub pipeline: String,
    pub repo: String,
    pub workflow: String,
    /// The name of the run's cell, if its workflow has a matrix.
    pub cell: Option<String>,
    /// The values of the run's cell.
    #[serde(default)]
    pub matrix: BTreeMap<String, String>,
    /// The inputs that a start by hand was given.
    #[serde(default)]
    pub inputs: BTreeMap<String, String>,
    pub event: Event,
    #[serde(rename = "ref")]
    pub full_ref: String,
    pub pull: Option<String>,
    /// The commit that is tested.
    #[cfg_attr(test, schemars(with = "String"))]
    pub sha: Sha,
    #[cfg_attr(test, schemars(with = "String"))]
    pub head_sha: Sha,
    /// The subject of `head_sha`. Null in a run that release 0.1 recorded.
    pub subject: Option<String>,
    /// The author of `head_sha`, as `NAME <ADDRESS>`. Null in a run that release 0.1 recorded.
    pub author: Option<String>,
    /// The branch that a pull comes from.
    pub head_branch: Option<String>,
    /// The pulls of a batch.
    #[serde(default)]
    pub pulls: Vec<String>,
    /// The branch that a pull or a batch was merged onto, at `base_sha`.
    pub base_ref: Option<String>,
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub base_sha: Option<Sha>,
    pub status: Status,
    /// The run succeeded, or was skipped with no need to run. A run that was skipped because
    /// another did not pass has not passed either.
    pub passed: bool,
    pub cause: Option<Cause>,
    pub reason: Option<String>,
    pub node: Option<String>,
    pub attempts: u32,
    #[cfg_attr(test, schemars(with = "nodewell_fleet::schema::Time"))]
    pub created_at: Timestamp,
    #[cfg_attr(test, schemars(with = "Option<nodewell_fleet::schema::Time>"))]
    pub started_at: Option<Timestamp>,
    #[cfg_attr(test, schemars(with = "Option<nodewell_fleet::schema::Time>"))]
    pub finished_at: Option<Timestamp>,
}

impl Run {
    /// The author, without the email address.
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
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Trigger"))]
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
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RunDetail {
    #[serde(flatten)]
    pub run: Run,
    /// Why the run has its `cause`.
    pub evidence: Vec<Remark>,
    pub hints: Vec<Remark>,
    pub attempt_history: Vec<Attempt>,
    /// What people did to the run, oldest first.
    #[serde(default)]
    pub actions: Vec<Action>,
}

/// What a person did to a run.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Action {
    #[cfg_attr(test, schemars(extend("enum" = ["start", "retry", "cancel"])))]
    pub action: String,
    pub by: String,
    #[cfg_attr(test, schemars(with = "nodewell_fleet::schema::Time"))]
    pub at: Timestamp,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RunFilter {
    /// A repository's name or URL.
    pub repo: Option<String>,
    /// A ref's name, in full or short. A branch wins over a tag.
    #[serde(rename = "ref")]
    pub ref_name: Option<String>,
    pub workflow: Option<String>,
    pub status: Option<Status>,
    /// Only runs that had an attempt on this node.
    pub node: Option<String>,
    /// Words that must each match: a branch, #pull, commit, subject, author, workflow or YYYY-MM-
    /// DD.
    pub q: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RetryOptions {
    /// Deploy even though a newer run has replaced this one.
    #[serde(default)]
    pub force: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct AttemptChoice {
    /// The number of an attempt. The default is the last.
    pub attempt: Option<u32>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ArtifactList {
    pub artifacts: Vec<Artifact>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Artifact {
    pub path: String,
    pub size_bytes: u64,
}
