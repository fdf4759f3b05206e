//! The directory that holds an agent's key, certificate and spool.

use std::path::PathBuf;
use std::{fs, io};

use anyhow::Context;
use nodewell_base::atomic_file::{self, Access};
use nodewell_base::state_dir;

/// A state directory that no other agent is using.
#[derive(Clone)]
pub struct StateDir(state_dir::StateDir);

impl StateDir {
    pub fn claim(path: PathBuf) -> anyhow::Result<Self> {
        Ok(Self(state_dir::StateDir::claim(path, "agent")?))
    }

    pub(super) fn path_of(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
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
        let path = self.path_of(name);
        atomic_file::replace(&path, contents, Access::Owner)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

pub fn default_path() -> Result<PathBuf, state_dir::Error> {
    state_dir::default_path("nodewell-agent")
}
