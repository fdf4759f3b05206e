//! What an attempt may take of the aggregator's disk, and what it says when that is full.

use std::path::Path;

use super::Attempt;
use crate::{Fault, Sign, disk};

impl Attempt<'_> {
    /// Returns only when the folder has grown past the limit of a run's work.
    pub(super) async fn outgrown(&self, what: &str, folder: &Path) -> Fault {
        let limit = self.limits.work;
        disk::until_larger(folder.to_owned(), limit).await;
        Fault::step_failed(format!("{what} went over its limit of {limit}, the --work-max"))
            .with(Sign::OwnLimit)
    }

    /// A full disk shows as many an unrelated error. Call it before anything is cleaned up.
    pub(super) fn blame_full_disk(&self, fault: Fault) -> Fault {
        const WORDS: &str = "the aggregator's disk is full";
        match !fault.reason.starts_with(WORDS) && disk::is_full(&self.work) {
            true => Fault::infrastructure(format!("{WORDS}: {fault}")),
            false => fault,
        }
    }
}
