//! The directory that holds all that an aggregator stores.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

/// In the state directory: where commands on this host reach the aggregator. It is locked while
/// that is true, so that no command sends the operator's token to whoever has the port next.
pub const URL_FILE: &str = "url";

#[derive(clap::Args, Clone)]
pub struct StateDirFlag {
    /// Where the aggregator keeps its data [default: $STATE_DIRECTORY, else ~/.local/state/nodewell]
    #[arg(long, global = true, value_name = "DIR")]
    state_dir: Option<PathBuf>,
}

impl StateDirFlag {
    pub fn is_given(&self) -> bool {
        self.state_dir.is_some()
    }

    pub fn path(&self) -> anyhow::Result<PathBuf> {
        let variable = |name| {
            let value = std::env::var_os(name)?;
            std::env::split_paths(&value).next().filter(|path| path.is_absolute())
        };
        let path = self
            .state_dir
            .clone()
            .or_else(|| variable("STATE_DIRECTORY"))
            .or_else(|| Some(variable("XDG_STATE_HOME")?.join("nodewell")))
            .or_else(|| Some(variable("HOME")?.join(".local/state/nodewell")))
            .context("there is no home directory to keep data in; pass --state-dir DIR")?;
        Ok(std::path::absolute(path)?)
    }
}

/// A state directory that no other aggregator is using.
pub struct StateDir {
    path: PathBuf,
    _lock: File,
}

impl StateDir {
    pub fn claim(path: PathBuf) -> anyhow::Result<Self> {
        let lock = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&path)
            .and_then(|()| File::create(path.join("lock")))
            .with_context(|| {
                format!("cannot write to {}; pass another --state-dir", path.display())
            })?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path, _lock: lock }),
            Err(TryLockError::WouldBlock) => bail!(
                "another `nodewell serve` is using {}; stop it, or pass another --state-dir",
                path.display()
            ),
            Err(TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("cannot lock {}", path.display()))
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}
