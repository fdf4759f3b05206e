//! A squash hides from git that a pull's commits have landed. A trailer on the squashed commit
//! records that.
//!
//! Without that, a pull that is stacked on a squashed one would be merged as if its parent had
//! never landed: it would bring back what it had moved, or conflict with its own parent.

use crate::error::Error;
use crate::mirror::Mirror;
use crate::sha::Sha;

const KEY: &str = "Squashed-from: ";
const ONTO: &str = " onto ";
/// `git revert` and the forges' buttons write this line.
const REVERTS: &str = "This reverts commit ";
/// Only this many squashes and reverts are read, the newest first.
const MAX_SQUASHES: &str = "--max-count=1000";

/// The last line of the message of a commit that stands for `head`, and whose parent is `onto`.
///
/// A cherry-pick copies the message to a branch that may lack the rest of `head`'s history. Its
/// parent then differs, which tells the copy from the squash.
pub fn squash_trailer(head: &Sha, onto: &Sha) -> String {
    format!("{KEY}{head}{ONTO}{onto}")
}

impl Mirror {
    /// The heads that `base` has squashed since `head` branched off, and has not reverted.
    pub(crate) async fn squashed_heads(&self, base: &Sha, head: &Sha) -> Result<Vec<Sha>, Error> {
        let log =
            (self.git().args(["log", "-z", "--format=%H %P%n%B", "--fixed-strings", MAX_SQUASHES]))
                .args([
                    format!("--grep={KEY}"),
                    format!("--grep={REVERTS}"),
                    format!("{head}..{base}"),
                ])
                .args(["--"]);
        let heads = standing_squashes(&log.text().await?);
        if heads.is_empty() {
            return Ok(heads);
        }
        // A head that the mirror lacks is in no pull's history.
        let present = self.git().args(["rev-list", "--no-walk=unsorted", "--ignore-missing"]);
        let present = present.args(heads.iter().map(Sha::as_str)).args(["--"]).text().await?;
        present.lines().map(Sha::parse).collect()
    }
}

/// `log` has the newest commit first, so a revert that was itself reverted is skipped before it can
/// take effect.
fn standing_squashes(log: &str) -> Vec<Sha> {
    let (mut reverted, mut heads) = (Vec::<&str>::new(), Vec::new());
    for (ids, message) in log.split_terminator('\0').filter_map(|commit| commit.split_once('\n')) {
        let (id, parent) = ids.split_once(' ').unwrap_or((ids, ""));
        if reverted.contains(&id) {
            continue;
        }
        reverted.extend(message.split(REVERTS).skip(1).filter_map(|rest| rest.get(..id.len())));
        let trailer = message.trim_end().lines().next_back().and_then(|it| it.strip_prefix(KEY));
        let trailer =
            trailer.and_then(|it| it.split_once(ONTO)).filter(|(_, onto)| *onto == parent);
        heads.extend(trailer.and_then(|(head, _)| Sha::parse(head).ok()));
    }
    heads
}
