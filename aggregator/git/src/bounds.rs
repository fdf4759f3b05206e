//! Keeps the folder of mirrors from growing without end.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use bytesize::ByteSize;
use nodewell_base::{disk, remove_tree};

use crate::error::{Error, ErrorKind};
use crate::mirror::{LOCK_FILE, Mirror};

/// While a mirror has this file, nothing is fetched into it.
const TOO_LARGE_FILE: &str = "nodewell-too-large";
const UNUSED_FOR: Duration = Duration::from_secs(30 * 86_400);

/// Removes unused mirrors, and blocks fetches into those that are over the limit.
pub fn bound_mirrors(mirrors: &Path, limit: ByteSize, watched: &[Mirror]) {
    for folder in mirrors.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        let Ok(lock) = File::open(folder.join(LOCK_FILE)) else { continue };
        if lock.try_lock().is_err() {
            continue;
        }
        // Each fetch truncates the file.
        let age =
            lock.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
        if age > Some(UNUSED_FOR) && watched.iter().all(|mirror| mirror.path != folder) {
            if remove_tree(&folder).is_ok() {
                tracing::info!("removed {}, which was not used for 30 days", folder.display());
            }
            continue;
        }
        let _ = lock.unlock();
        let mark = folder.join(TOO_LARGE_FILE);
        if disk::size(&folder) <= limit {
            let _ = fs::remove_file(mark);
        } else if !mark.exists() {
            let _ = File::create(mark);
        }
    }
}

impl Mirror {
    /// The caller holds the lock.
    pub(crate) fn prepare_to_fetch(&self) -> Result<(), Error> {
        // A fetch that failed leaves its pack. On a full disk each poll would add one.
        for entry in self.path.join("objects/pack").read_dir().into_iter().flatten().flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(b"tmp_") {
                let _ = fs::remove_file(entry.path());
            }
        }
        self.check_size()
    }

    pub(crate) fn check_size(&self) -> Result<(), Error> {
        if self.path.join(TOO_LARGE_FILE).exists() {
            return Err(Error::new(
                ErrorKind::TooLarge,
                format!(
                    "its mirror is larger than --mirror-max; raise that, or delete {} if the \
                 repository has shrunk",
                    self.path.display()
                ),
            ));
        }
        Ok(())
    }
}
