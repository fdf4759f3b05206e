//! Replaces a file so that a reader, and a start after a crash,
//! finds all of the old or all of the new.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub use tempfile::NamedTempFile as Draft;

/// Who may read the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Mode 0600.
    Owner,
    /// Mode 0644, whatever the umask.
    Everyone,
    /// What the umask allows, as for a shell's `>`.
    Umask,
}

/// Returns once the new content is on disk. A link at `path` is replaced, and not followed.
pub fn replace(path: &Path, content: &[u8], access: Access) -> io::Result<()> {
    let mut draft = draft(path, access)?;
    draft.write_all(content)?;
    commit(draft, path).map(drop)
}

/// An empty file beside `path`, for content that comes in parts. Dropping it removes it.
pub fn draft(path: &Path, access: Access) -> io::Result<Draft> {
    let mode = Permissions::from_mode(match access {
        Access::Owner => 0o600,
        Access::Everyone => 0o644,
        Access::Umask => 0o666,
    });
    let draft = tempfile::Builder::new().permissions(mode.clone()).tempfile_in(folder_of(path))?;
    if access == Access::Everyone {
        draft.as_file().set_permissions(mode)?;
    }
    Ok(draft)
}

/// Puts a draft in the place of `path`, and returns once that is on disk.
pub fn commit(draft: Draft, path: &Path) -> io::Result<File> {
    draft.as_file().sync_all()?;
    let file = draft.persist(path)?;
    match File::open(folder_of(path)) {
        Ok(folder) => folder.sync_all()?,
        // A folder that may be written and not read, such as a drop box, cannot be synced.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
        Err(error) => return Err(error),
    }
    Ok(file)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_a_committed_draft_replaces_the_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        let state = || {
            let mode = fs::metadata(&path).unwrap().permissions().mode() & 0o777;
            (fs::read_to_string(&path).unwrap(), mode, fs::read_dir(&folder).unwrap().count())
        };
        replace(&path, b"old", Access::Everyone).unwrap();
        draft(&path, Access::Owner).unwrap().write_all(b"half").unwrap();
        assert_eq!(state(), ("old".to_owned(), 0o644, 1));
        replace(&path, b"new", Access::Owner).unwrap();
        assert_eq!(state(), ("new".to_owned(), 0o600, 1));
    }
}
