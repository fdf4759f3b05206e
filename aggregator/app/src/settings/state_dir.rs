//! The directory that holds all that an aggregator stores.

use std::path::{Path, PathBuf};

use anyhow::Context;
use nodewell_base::atomic_file::{self, Access};
use nodewell_base::state_dir::default_path;

/// The file in the state directory that holds the aggregator's URL. It is locked while the
/// aggregator runs, so that no command sends the operator's token to whoever has the port next.
pub const URL_FILE: &str = "url";

#[derive(clap::Args, Clone)]
pub struct StateDirFlag {
    /// Where the aggregator keeps its data [default: $STATE_DIRECTORY, else
    /// ~/.local/state/nodewell]
    #[arg(long, global = true, value_name = "DIR")]
    pub state_dir: Option<PathBuf>,
}

impl StateDirFlag {
    pub fn is_given(&self) -> bool {
        self.state_dir.is_some()
    }

    /// As [`Self::path`], for a command that stores something. It makes the directory private.
    pub fn prepare(&self) -> anyhow::Result<PathBuf> {
        const FOLDERS: [&str; 7] =
            ["artifacts", "caches", "foreground", "keys", "logs", "mirrors", "work"];
        let path = self.path()?;
        nodewell_base::state_dir::make_private(&path, &FOLDERS)?;
        Ok(path)
    }

    pub fn path(&self) -> anyhow::Result<PathBuf> {
        let path = self.state_dir.clone().map_or_else(|| default_path("nodewell"), Ok)?;
        Ok(std::path::absolute(path)?)
    }
}

/// Tells this state directory's Jobs, containers and objects from those of other aggregators.
pub fn instance_id(state_dir: &Path) -> anyhow::Result<String> {
    let path = state_dir.join("instance");
    let stored = std::fs::read_to_string(&path).unwrap_or_default();
    if !stored.trim().is_empty() {
        return Ok(stored.trim().to_owned());
    }
    let id = nodewell_base::random_id(12);
    atomic_file::replace(&path, format!("{id}\n").as_bytes(), Access::Owner)
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(id)
}
