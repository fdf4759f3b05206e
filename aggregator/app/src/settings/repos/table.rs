//! `[[repo]]` in the config file.

use std::path::PathBuf;

use nodewell_ci::{MergeStyle, RefPattern};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RepoTable {
    pub(super) url: String,
    pub(super) name: Option<String>,
    #[serde(default)]
    pub(super) submodules: Vec<String>,
    pub(super) forge: Option<nodewell_forge::Kind>,
    pub(super) api_url: Option<String>,
    pub(super) project: Option<String>,
    pub(super) token_file: Option<PathBuf>,
    pub(super) token_env: Option<String>,
    pub(super) webhook_secret_file: Option<PathBuf>,
    pub(super) oauth_file: Option<PathBuf>,
    #[serde(default)]
    pub(super) public_badge: bool,
    pub(super) result_command: Option<Vec<String>>,
    pub(super) pull_refs: Option<Vec<RefPattern>>,
    pub(super) require_approval: Option<bool>,
    #[serde(default)]
    pub(super) peers: Vec<String>,
    pub(super) queue: Option<bool>,
    pub(super) merge: Option<MergeStyle>,
    pub(super) batch_max: Option<usize>,
    pub(super) committer: Option<String>,
    pub(super) signing_key_file: Option<PathBuf>,
}
