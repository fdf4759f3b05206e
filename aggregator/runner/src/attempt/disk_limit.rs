//! An attempt's limit on the aggregator's disk, and its error when that disk is full.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use nodewell_base::disk;

use super::context::Attempt;
use crate::fault::{Fault, Sign};

impl Attempt<'_> {
    /// Returns only when the folder has grown past the limit of a run's work.
    pub(super) async fn until_over_limit(&self, what: &str, folder: &Path) -> Fault {
        let limit = self.limits.work;
        until_larger(folder.to_owned(), limit).await;
        Fault::step_failed(format!("{what} went over its limit of {limit}, the --work-max"))
            .with(Sign::OwnLimit)
    }

    /// A full disk causes many unrelated errors. Call this before anything is cleaned up.
    pub(super) fn blame_full_disk(&self, fault: Fault) -> Fault {
        match disk::is_full(&self.work) {
            true => Fault::infrastructure(format!("the aggregator's disk is full: {fault}")),
            false => fault,
        }
    }
}

/// Returns only when the folder has grown past the limit.
async fn until_larger(folder: PathBuf, limit: ByteSize) {
    let mut look = Duration::ZERO;
    loop {
        tokio::time::sleep(disk::pause_after(look)).await;
        let (started, folder) = (Instant::now(), folder.clone());
        let measured = tokio::task::spawn_blocking(move || disk::size(&folder)).await;
        if measured.is_ok_and(|size| size > limit) {
            return;
        }
        look = started.elapsed();
    }
}
