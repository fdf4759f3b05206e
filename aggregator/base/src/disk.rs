//! How much room the aggregator's disk has, and what takes it.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use bytesize::ByteSize;
use nix::sys::statvfs::{Statvfs, statvfs};

const MIN_PAUSE: Duration = Duration::from_secs(2);
/// Measuring takes no more than one part in this many of the time.
const IDLE_FACTOR: u32 = 100;
const FULL_BELOW: ByteSize = ByteSize::kib(256);

/// What an ordinary user can still write on the filesystem where `path` is, or would be.
pub fn free(path: &Path) -> io::Result<ByteSize> {
    let facts = filesystem(path)?;
    Ok(ByteSize(facts.blocks_available().saturating_mul(facts.fragment_size())))
}

/// Whether the filesystem is out of blocks or inodes.
pub fn is_full(path: &Path) -> bool {
    let has_no_inode = |facts: Statvfs| facts.files() > 0 && facts.files_available() == 0;
    free(path).is_ok_and(|free| free < FULL_BELOW) || filesystem(path).is_ok_and(has_no_inode)
}

fn filesystem(path: &Path) -> io::Result<Statvfs> {
    Ok(statvfs(path.ancestors().find(|above| above.exists()).unwrap_or(path))?)
}

/// The room that a folder takes. Links are not followed, and what cannot be read counts as nothing.
pub fn size(folder: &Path) -> ByteSize {
    let (mut bytes, mut folders) = (0, vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let Ok(facts) = entry.metadata() else { continue };
            if facts.is_dir() {
                folders.push(entry.path());
                bytes += facts.blocks() * 512;
            } else {
                // Each hard link counts for its share of the file.
                bytes += facts.blocks() * 512 / facts.nlink().max(1);
            }
        }
    }
    ByteSize(bytes)
}

/// How long to pause after a scan of the disk that took this long.
pub fn pause_after(scan: Duration) -> Duration {
    (scan * IDLE_FACTOR).clamp(MIN_PAUSE, Duration::from_secs(60))
}
