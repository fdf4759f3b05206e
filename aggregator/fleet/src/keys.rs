//! Secrets, and the `keys/` folder that holds them.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use ring::rand::{SecureRandom, SystemRandom};

use crate::{Error, Result};

pub const FOLDER: &str = "keys";

/// The text of a file in `keys/`. If there is none, it is made, for its owner's eyes only.
pub fn read_or_make(
    state_dir: &Path,
    name: &str,
    make: impl FnOnce() -> Result<String>,
) -> Result<String> {
    let folder = state_dir.join(FOLDER);
    let path = folder.join(name);
    match fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        read => return read.map_err(Error::in_file(&path)),
    }
    let text = make()?;
    let write = || {
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        File::open(&folder)?.sync_all()
    };
    write().map_err(Error::in_file(&path))?;
    Ok(text)
}

/// So many random bytes, in hex.
pub fn random_hex(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    SystemRandom::new().fill(&mut random).expect("the kernel gives random bytes");
    hex::encode(random)
}

pub(crate) fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes.as_ref()))
}

/// A secret as an editor may have saved it, without a BOM or a line end.
pub fn trimmed(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}
