//! The keys of a `[[repo]]` about its pulls and its merge queue.

use anyhow::ensure;
use nodewell_ci::PullSettings;

use super::table::RepoTable;

const LARGEST_BATCH: usize = 100;

impl RepoTable {
    pub(super) fn pull_settings(&self) -> anyhow::Result<PullSettings> {
        let default = PullSettings::default();
        let settings = PullSettings {
            refs: self.pull_refs.clone().unwrap_or(default.refs),
            requires_approval: self.require_approval.unwrap_or(default.requires_approval),
            peers: self.peers.clone(),
            has_queue: self.queue.unwrap_or(default.has_queue),
            merge: self.merge.unwrap_or(default.merge),
            batch_max: self.batch_max.unwrap_or(default.batch_max),
        };
        ensure!(!settings.refs.is_empty(), "`pull_refs` needs at least one pattern");
        ensure!(
            self.pull_refs.is_none() || self.forge.is_none(),
            "`pull_refs` has no effect with a `forge`, which says itself which pulls are open"
        );
        ensure!(
            (1..=LARGEST_BATCH).contains(&settings.batch_max),
            "`batch_max` must be 1 to {LARGEST_BATCH}"
        );
        ensure!(
            self.peers.is_empty() || self.queue.is_some(),
            "with `peers`, set `queue = true` on one aggregator and `queue = false` on the others"
        );
        Ok(settings)
    }
}
