//! The folders in which `nodewell run` leaves its logs and artifacts.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::Duration;

use bytesize::ByteSize;
use nodewell_base::disk;
use nodewell_base::remove_tree;

const RETENTION: Duration = Duration::from_secs(8 * 86_400);
/// A folder is made a moment before it is locked.
const JUST_MADE: Duration = Duration::from_secs(2);

/// Makes the folder. Nothing in it is removed while the file that is returned is open.
pub fn claim(folder: &Path) -> io::Result<File> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let claim = File::open(folder)?;
    claim.lock()?;
    Ok(claim)
}

/// Removes the folders that are too old or over the limit, and the checkouts that killed runs left.
pub fn remove_old(all_results: &Path, limit: ByteSize) {
    let aged = |entry: std::fs::DirEntry| {
        Some((entry.metadata().ok()?.modified().ok()?.elapsed().ok()?, entry.path()))
    };
    let entries = all_results.read_dir().into_iter().flatten().flatten();
    let mut folders: Vec<_> =
        entries.filter_map(aged).filter(|(age, _)| *age > JUST_MADE).collect();
    folders.sort();
    let mut total = ByteSize(0);
    for (age, folder) in folders {
        if File::open(&folder).is_ok_and(|claim| claim.try_lock().is_ok()) {
            let _ = remove_tree(&folder.join("work"));
            total += disk::size(&folder);
            if age > RETENTION || total > limit {
                let _ = remove_tree(&folder);
            }
        }
    }
}
