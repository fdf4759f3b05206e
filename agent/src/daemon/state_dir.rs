//! The directory that holds an agent's key, certificate and spool.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, bail};

/// A state directory that no other agent is using.
#[derive(Clone)]
pub struct StateDir {
    path: PathBuf,
    /// Open for its lock, and to sync renames.
    handle: Arc<File>,
}

impl StateDir {
    pub fn claim(path: PathBuf) -> anyhow::Result<Self> {
        let shown = path.display();
        let handle = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&path)
            .and_then(|()| File::open(&path))
            .with_context(|| format!("cannot make {shown}; pass another --state-dir"))?;
        match handle.try_lock() {
            // Some network filesystems cannot lock a directory. The lock only catches a mistake.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(Self { path, handle: Arc::new(handle) }),
            Err(TryLockError::WouldBlock) => {
                bail!("another agent is using {shown}; stop it, or pass another --state-dir")
            }
        }
    }

    pub(super) fn path_of(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub(super) fn read(&self, name: &str) -> anyhow::Result<Option<Vec<u8>>> {
        let path = self.path_of(name);
        match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    /// After a crash or on a full disk, the file is whole: either the old one or the new.
    pub(super) fn replace(&self, name: &str, contents: &[u8]) -> anyhow::Result<()> {
        let (path, draft) = (self.path_of(name), self.path_of(&format!("{name}.new")));
        let write = || {
            let mut file =
                File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
            file.write_all(contents)?;
            file.sync_all()?;
            fs::rename(&draft, &path)?;
            self.handle.sync_all()
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}

pub fn default_path() -> anyhow::Result<PathBuf> {
    let variable = |name| {
        let value = std::env::var_os(name)?;
        std::env::split_paths(&value).next().filter(|path| path.is_absolute())
    };
    variable("STATE_DIRECTORY")
        .or_else(|| Some(variable("XDG_STATE_HOME")?.join("nodewell-agent")))
        .or_else(|| Some(variable("HOME")?.join(".local/state/nodewell-agent")))
        .context("there is no home directory to keep the node's key in; pass --state-dir DIR")
}
