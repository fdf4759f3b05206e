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
        make_private(&path, &[])?;
        let lock = File::options().append(true).create(true).mode(0o600).open(path.join("lock"));
        let lock = lock.map_err(|source| Error::Write { path: path.clone(), source })?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Err(Error::InUse { path, holder }),
            Err(TryLockError::Error(source)) => return Err(Error::Lock { path, source }),
        }
        Ok(Self { path, _lock: Arc::new(lock) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// Makes the directory if need be, and closes it to other users.
///
/// If its mode cannot be changed, as for a volume's root that another user owns, `folders` are made
/// private in it. Files directly in a state directory are private by their own mode.
pub fn make_private(path: &Path, folders: &[&str]) -> Result<(), Error> {
    let create = |path: &Path| {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
        made.map_err(|source| Error::Write { path: path.to_owned(), source })
    };
    create(path)?;
    if close_to_others(path).is_ok() {
        return Ok(());
    }
    for folder in folders.iter().map(|name| path.join(name)) {
        create(&folder)?;
        if let Err(error) = close_to_others(&folder) {
            tracing::warn!(%error, "other users may be able to read {}", folder.display());
        }
    }
    Ok(())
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

pub fn close_to_others(path: &Path) -> io::Result<()> {
    let mode = fs::metadata(path)?.permissions().mode();
    if mode & GROUP_AND_OTHERS == 0 {
        return Ok(());
    } else if mode & STICKY != 0 {
        return Err(io::Error::other("a sticky directory, such as /tmp, is there to be shared"));
    }
    fs::set_permissions(path, Permissions::from_mode(mode & !GROUP_AND_OTHERS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_that_exists_becomes_private_or_else_its_folders_do() {
        for (before, after) in
            [(0o755, [0o700, 0o755]), (0o2775, [0o2700, 0o755]), (0o1777, [0o1777, 0o700])]
        {
            let folder = tempfile::tempdir().unwrap();
            let paths = [folder.path().to_owned(), folder.path().join("logs")];
            fs::create_dir(&paths[1]).unwrap();
            for (path, mode) in paths.iter().zip([before, 0o755]) {
                fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
            }
            make_private(folder.path(), &["logs"]).unwrap();
            assert_eq!(paths.map(|it| it.metadata().unwrap().permissions().mode() & 0o7777), after);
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
