//! The directory that holds what an aggregator or an agent stores.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const GROUP_AND_OTHERS: u32 = 0o077;
const STICKY: u32 = 0o1000;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot write to {}; pass another --state-dir", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("cannot lock {}", path.display())]
    Lock { path: PathBuf, source: io::Error },
    #[error("another {holder} is using {}; stop it, or pass another --state-dir", path.display())]
    InUse { path: PathBuf, holder: &'static str },
    #[error("there is no home directory to keep data in; pass --state-dir DIR")]
    NoHome,
}

/// A state directory that no other process is using. Clones share the lock.
#[derive(Clone)]
pub struct StateDir {
    path: PathBuf,
    _lock: Arc<File>,
}

impl StateDir {
    /// Makes the directory if need be, locks it and closes it to other users. `holder` is what the
    /// error calls a process that has it already.
    pub fn claim(path: PathBuf, holder: &'static str) -> Result<Self, Error> {
        let open = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
            File::options().append(true).create(true).mode(0o600).open(path.join("lock"))
        };
        let lock = open().map_err(|source| Error::Write { path: path.clone(), source })?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Err(Error::InUse { path, holder }),
            Err(TryLockError::Error(source)) => return Err(Error::Lock { path, source }),
        }
        // A volume's root often belongs to another user. What is stored in it is private by itself.
        if let Err(error) = make_private(&path) {
            tracing::debug!(%error, "{} keeps its mode", path.display());
        }
        Ok(Self { path, _lock: Arc::new(lock) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Makes a folder in it, or closes one that is there to other users.
    pub fn make_private_folder(&self, name: &str) -> Result<(), Error> {
        let path = self.path.join(name);
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&path);
        made.and_then(|()| make_private(&path)).map_err(|source| Error::Write { path, source })
    }
}

/// `$STATE_DIRECTORY`, which systemd sets, or else the user's own folder for that program.
pub fn default_path(program: &str) -> Result<PathBuf, Error> {
    let variable = |name| {
        let value = std::env::var_os(name)?;
        std::env::split_paths(&value).next().filter(|path| path.is_absolute())
    };
    variable("STATE_DIRECTORY")
        .or_else(|| Some(variable("XDG_STATE_HOME")?.join(program)))
        .or_else(|| Some(variable("HOME")?.join(".local/state").join(program)))
        .ok_or(Error::NoHome)
}

/// A sticky directory, such as `/tmp`, is there to be shared, and stays as it is.
pub(crate) fn make_private(path: &Path) -> io::Result<()> {
    let mode = fs::metadata(path)?.permissions().mode();
    if mode & GROUP_AND_OTHERS == 0 || mode & STICKY != 0 {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(mode & !GROUP_AND_OTHERS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_that_exists_becomes_private_unless_it_is_sticky() {
        for (before, after) in [(0o755, 0o700), (0o2775, 0o2700), (0o1777, 0o1777)] {
            let folder = tempfile::tempdir().unwrap();
            fs::set_permissions(&folder, Permissions::from_mode(before)).unwrap();
            StateDir::claim(folder.path().to_owned(), "test").unwrap();
            assert_eq!(fs::metadata(&folder).unwrap().permissions().mode() & 0o7777, after);
        }
    }

    #[test]
    fn a_second_claim_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let claim = || StateDir::claim(folder.path().join("new"), "agent");
        let _first = claim().unwrap();
        assert!(matches!(claim(), Err(Error::InUse { holder: "agent", .. })));
    }
}
