//! A remote's refs that a mirror does not keep, such as those of pulls, and pushing.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::command::Git;
use crate::mirror::LISTING_TIME_LIMIT;
use crate::{Error, Mirror, Sha};

const PUSH_TIME_LIMIT: Duration = Duration::from_secs(10 * 60);

impl Mirror {
    /// By full name. In a pattern, `*` crosses `/`. Nothing is fetched.
    pub async fn list_remote(&self, patterns: &[&str]) -> Result<BTreeMap<String, Sha>, Error> {
        let listing = Git::with_remote(&self.path, &self.remote)
            .args(["ls-remote", "--refs", "origin"])
            .args(patterns)
            .time_limit(LISTING_TIME_LIMIT);
        let listing = listing.text().await;
        let listing =
            listing.map_err(|why| Error(format!("cannot list {}: {why}", self.remote)))?;
        let entry = |line: &str| {
            let (id, name) = line.split_once('\t')?;
            Some((name.to_owned(), Sha::try_from(id.to_owned()).ok()?))
        };
        Ok(listing.lines().filter_map(entry).collect())
    }

    /// Fetches `full_ref` unless the commit is here. No ref keeps it, so git drops it after weeks.
    pub async fn fetch_commit(&self, full_ref: &str, commit: &Sha) -> Result<(), Error> {
        if self.has(commit).await {
            return Ok(());
        }
        let _lock = self.lock().await?;
        self.prepare_to_fetch().map_err(|why| Error(format!("cannot fetch {full_ref}: {why}")))?;
        // As one pack, so that a fetch that is cut short leaves no commit without its files.
        Git::with_remote(&self.path, &self.remote)
            .args(["-c", "fetch.unpackLimit=1", "fetch", "--quiet", "--no-write-fetch-head"])
            .args(["--no-tags", "--no-recurse-submodules", "--end-of-options", "origin", full_ref])
            .bytes()
            .await
            .map_err(|why| Error(format!("cannot fetch {full_ref}: {why}")))?;
        match self.has(commit).await {
            true => Ok(()),
            false => Err(Error(format!("{full_ref} does not hold the commit {commit}"))),
        }
    }

    pub async fn has(&self, commit: &Sha) -> bool {
        self.resolve(commit.as_str()).await.as_ref() == Some(commit)
    }

    /// Moves the remote's ref only if it stands at `old`, or with `None` only if it is absent.
    pub async fn compare_and_swap(
        &self,
        full_ref: &str,
        old: Option<&Sha>,
        new: &Sha,
    ) -> Result<(), Error> {
        let lease = format!("--force-with-lease={full_ref}:{}", old.map_or("", Sha::as_str));
        let pushed = self.push(&[&lease, "origin", &format!("{new}:{full_ref}")]).await;
        pushed.map_err(|why| Error(format!("cannot push to {full_ref}: {why}")))
    }

    /// It is no error if the ref is gone already.
    pub async fn delete_remote(&self, full_ref: &str) -> Result<(), Error> {
        if self.list_remote(&[full_ref]).await?.is_empty() {
            return Ok(());
        }
        let deleted = self.push(&["origin", &format!(":{full_ref}")]).await;
        deleted.map_err(|why| Error(format!("cannot delete {full_ref}: {why}")))
    }

    async fn push(&self, args: &[&str]) -> Result<(), Error> {
        let lock = self.lock().await?;
        // Git outlives us if we are killed. It then keeps the lock, so that the next
        // aggregator's first fetch waits, and sees whether this push arrived.
        let shared = lock.try_clone().map_err(|error| Error(error.to_string()))?;
        let pushed = Git::with_remote(&self.path, &self.remote)
            .args(["push", "--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"])
            .args(args)
            .stdin(shared)
            .time_limit(PUSH_TIME_LIMIT)
            .bytes()
            .await;
        let _ = lock.unlock();
        pushed.map(drop)
    }
}
