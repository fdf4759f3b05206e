//! The keys of a `[[repo]]` about its pulls and its merge queue.

use anyhow::{anyhow, ensure};
use nodewell_ci::PullSettings;
use nodewell_git::Committer;

use super::table::RepoTable;

const MAX_BATCH: usize = 100;

impl RepoTable {
    /// Gives each key that needs pulls to run, and whether it is set.
    pub fn keys_about_pulls(&self) -> [(&'static str, bool); 8] {
        [
            ("pull_refs", self.pull_refs.is_some()),
            ("require_approval", self.require_approval == Some(true)),
            ("peers", !self.peers.is_empty()),
            ("queue", self.queue == Some(true)),
            ("merge", self.merge.is_some()),
            ("batch_max", self.batch_max.is_some()),
            ("committer", self.committer.is_some()),
            ("signing_key_file", self.signing_key_file.is_some()),
        ]
    }

    pub(super) fn pull_settings(&self) -> anyhow::Result<PullSettings> {
        let default = PullSettings::default();
        let settings = PullSettings {
            refs: self.pull_refs.clone().unwrap_or(default.refs),
            requires_approval: self.require_approval.unwrap_or(default.requires_approval),
            peers: self.peers.clone(),
            has_queue: self.queue.unwrap_or(default.has_queue),
            merge: self.merge.unwrap_or(default.merge),
            batch_max: self.batch_max.unwrap_or(default.batch_max),
            committer: Committer {
                identity: match &self.committer {
                    Some(text) => text.parse().map_err(|why| anyhow!("`committer`: {why}"))?,
                    None => default.committer.identity,
                },
                signing_key: self.signing_key_file.as_ref().map(std::path::absolute).transpose()?,
            },
        };
        ensure!(
            self.signing_key_file.is_none() || self.committer.is_some(),
            "`signing_key_file` needs `committer`, with an address of the key's owner on the forge"
        );
        ensure!(!settings.refs.is_empty(), "`pull_refs` needs at least one pattern");
        ensure!(
            self.pull_refs.is_none() || self.forge.is_none(),
            "`pull_refs` has no effect with a `forge`, since the forge lists the open pulls"
        );
        ensure!(
            self.require_approval != Some(true) || self.forge.is_some(),
            "`require_approval` needs `forge`, since only a forge knows who wrote a pull; without one, every pull runs"
        );
        ensure!(
            (1..=MAX_BATCH).contains(&settings.batch_max),
            "`batch_max` must be 1 to {MAX_BATCH}"
        );
        ensure!(
            self.peers.is_empty() || self.queue.is_some(),
            "with `peers`, set `queue = true` on one aggregator and `queue = false` on the others"
        );
        Ok(settings)
    }
}
