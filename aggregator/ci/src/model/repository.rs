//! The state of one repository's pipelines, which `decide::pipelines` changes.

use std::collections::BTreeMap;

use nodewell_git::Sha;
use serde::{Deserialize, Serialize};

use super::ids::RunId;
use super::pipeline::Pipeline;
use super::revision::RefKey;
use super::run::Run;
use super::state::Pass;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Repository {
    pub counters: Counters,
    /// The database was restored, and nobody has said `nodewell resume`.
    pub is_held: bool,
    /// The store loads only the refs that an input concerns.
    pub refs: BTreeMap<RefKey, RefState>,
    /// The open runs of other refs that share a `concurrency` with a run in `refs`, oldest first.
    pub rivals: Vec<Run>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Counters {
    pub next_number: u64,
    /// No older pipeline justifies a skip. A restore sets it, since later deploys may be
    /// unrecorded.
    pub trusted_from: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RefState {
    pub history: RefHistory,
    /// The open pipelines, the one that the input names, and a pull's or a batch's newest, oldest
    /// first.
    pub pipelines: Vec<Pipeline>,
}

/// All that decisions need of the pipelines that have ended, so that clean-up can delete those.
/// It is stored as JSON, so its names are a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RefHistory {
    /// The commit at which the ref was deleted. It is cleared when the ref returns.
    pub deleted_at: Option<Sha>,
    /// No older pipeline justifies a skip. A deletion sets it, and so does a forced deploy.
    pub trusted_from: u64,
    /// By workflow: the newest pipeline in which `paths` did not skip it.
    pub newest: BTreeMap<String, Newest>,
    /// By workflow: the newest run that may have deployed.
    pub deployed: BTreeMap<String, Deployed>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Newest {
    pub number: u64,
    pub sha: Sha,
    /// The pass of each cell. The map is empty unless every cell has one that may justify a skip.
    #[serde(default)]
    pub passes: BTreeMap<String, Pass>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deployed {
    pub number: u64,
    pub run: RunId,
}

impl Default for Counters {
    fn default() -> Self {
        Self { next_number: 1, trusted_from: 1 }
    }
}
