//! The `keys/` folder of an aggregator's state directory.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use ring::rand::{SecureRandom, SystemRandom};

use crate::atomic_file::{self, Access};
use crate::text_file;

pub const FOLDER: &str = "keys";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Read(#[from] text_file::Error),
    #[error("cannot write {}", path.display())]
    Write { path: PathBuf, source: io::Error },
}

pub fn path(state_dir: &Path, name: &str) -> PathBuf {
    state_dir.join(FOLDER).join(name)
}

/// A key file's text, without the space around it.
pub fn read(state_dir: &Path, name: &str) -> Result<Option<String>, Error> {
    match text_file::read(&path(state_dir, name)) {
        Err(error) if error.is_not_found() => Ok(None),
        read => Ok(Some(read?.trim().to_owned())),
    }
}

/// Writes a key file that only its owner can read.
pub fn write(state_dir: &Path, name: &str, text: &str) -> Result<(), Error> {
    let (path, line) = (path(state_dir, name), format!("{}\n", text.trim()));
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(state_dir.join(FOLDER))
        .and_then(|()| atomic_file::replace(&path, line.as_bytes(), Access::Owner))
        .map_err(|source| Error::Write { path, source })
}

/// As [`read`], but a file that is missing is made.
pub fn read_or_make(
    state_dir: &Path,
    name: &str,
    make: impl FnOnce() -> String,
) -> Result<String, Error> {
    if let Some(text) = read(state_dir, name)? {
        return Ok(text);
    }
    let text = make();
    write(state_dir, name, &text)?;
    Ok(text.trim().to_owned())
}

/// This many cryptographically random bytes, in hex.
pub fn random_hex(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    SystemRandom::new().fill(&mut random).expect("the kernel gives random bytes");
    hex::encode(random)
}

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_made_once_and_read_as_an_editor_saved_it() {
        let folder = tempfile::tempdir().unwrap();
        let key = || read_or_make(folder.path(), "key", || random_hex(8) + "\n").unwrap();
        assert_eq!(key(), key());
        std::fs::write(path(folder.path(), "key"), "\u{feff}typed \r\n").unwrap();
        assert_eq!(key(), "typed");
    }
}
