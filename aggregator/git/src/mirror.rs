//! A bare copy of a remote's branches and tags: its folder and its lock.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use nodewell_base::atomic_file::{self, Access};

use crate::command::{Git, TIME_LIMIT};
use crate::error::{Error, ErrorKind, on_disk};
use crate::remote::Remote;

pub const LOCK_FILE: &str = "nodewell-lock";
/// Not `nodewell-default-branch`, which in a mirror of 0.1.0 may hold a guess.
const DEFAULT_BRANCH_FILE: &str = "nodewell-head";

#[derive(Clone, Debug)]
pub struct Mirror {
    pub(crate) path: PathBuf,
    pub remote: Remote,
    /// The only URLs that a submodule is fetched from.
    pub submodules: Vec<Remote>,
}

impl Mirror {
    /// The mirror of `remote` in the folder of all mirrors. Nothing is fetched yet.
    pub fn new(mirrors: &Path, remote: Remote) -> Self {
        let digest = ring::digest::digest(&ring::digest::SHA256, remote.to_string().as_bytes());
        let label = remote.default_name().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let name = format!("{label:.60}-{}.git", hex::encode(&digest.as_ref()[..8]));
        Self { path: mirrors.join(name), remote, submodules: Vec::new() }
    }

    pub fn with_submodules(self, listed: &[Remote]) -> Self {
        Self { submodules: listed.to_vec(), ..self }
    }

    /// The mirror's size on disk. This call blocks.
    pub fn size(&self) -> bytesize::ByteSize {
        nodewell_base::disk::size(&self.path)
    }

    /// Whether an update has ever succeeded, and so [`Self::default_branch`] means something.
    pub fn was_updated(&self) -> bool {
        self.path.join(DEFAULT_BRANCH_FILE).exists()
    }

    /// The default branch's full name, if the remote named one at the last update.
    pub fn default_branch(&self) -> Option<String> {
        let name = std::fs::read_to_string(self.path.join(DEFAULT_BRANCH_FILE)).ok();
        name.filter(|name| !name.is_empty())
    }

    /// How long ago the remote last named its default branch.
    pub(crate) fn default_branch_age(&self) -> Option<Duration> {
        self.path.join(DEFAULT_BRANCH_FILE).metadata().ok()?.modified().ok()?.elapsed().ok()
    }

    /// The caller holds the lock.
    pub(crate) async fn record_default_branch(&self, name: Option<String>) -> Result<(), Error> {
        if self.was_updated() && self.default_branch() == name {
            let file = self.path.join(DEFAULT_BRANCH_FILE);
            let touched = File::open(&file).and_then(|it| it.set_modified(SystemTime::now()));
            return touched.map_err(Error::at(&file));
        }
        let write = |file: &Path| {
            atomic_file::replace(file, name.unwrap_or_default().as_bytes(), Access::Umask)
        };
        on_disk(&self.path.join(DEFAULT_BRANCH_FILE), write).await
    }

    pub(crate) fn git(&self) -> Git<'static> {
        Git::local(&self.path).args(["--git-dir=."])
    }

    pub(crate) fn git_with_remote(&self) -> Git<'_> {
        Git::with_remote(&self.path, &self.remote)
    }

    /// Keeps `serve` and `run`, or two runs with one submodule, from fetching at once.
    pub(crate) async fn lock(&self) -> Result<File, Error> {
        self.wait_for_lock(TIME_LIMIT).await
    }

    async fn wait_for_lock(&self, timeout: Duration) -> Result<File, Error> {
        let file = std::fs::create_dir_all(&self.path)
            .and_then(|()| File::create(self.path.join(LOCK_FILE)))
            .map_err(Error::at(&self.path))?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(Error::at(&self.path)(error)),
                Err(TryLockError::WouldBlock) if started.elapsed() > timeout => {
                    let path = self.path.display();
                    let why =
                        format!("a git process that outlived its aggregator locks {path}; kill it");
                    return Err(Error::new(ErrorKind::Locked, why));
                }
                Err(TryLockError::WouldBlock) => {
                    tokio::time::sleep(Duration::from_millis(50)).await
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_lock_that_is_never_given_back_becomes_an_error() {
        let mirrors = tempfile::tempdir().unwrap();
        let mirror = Mirror::new(mirrors.path(), Remote::try_from("/app".to_owned()).unwrap());
        let _held = mirror.lock().await.unwrap();
        let error = mirror.wait_for_lock(Duration::ZERO).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Locked);
    }
}
