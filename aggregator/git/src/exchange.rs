//! A remote's refs that a mirror does not keep, such as those of pulls, and pushing.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use crate::command::Git;
use crate::error::{Error, ErrorKind};
use crate::mirror::Mirror;
use crate::remote::Remote;
use crate::sha::Sha;
use crate::update::LISTING_TIME_LIMIT;

const PUSH_TIME_LIMIT: Duration = Duration::from_secs(10 * 60);
const PROBE_TIME_LIMIT: Duration = Duration::from_secs(30);

impl Remote {
    /// Tests that the remote answers. Nothing is fetched or written.
    pub async fn count_branches(&self) -> Result<usize, Error> {
        let listing =
            Git::with_remote(Path::new("/"), self).args(["ls-remote", "--heads", "origin"]);
        Ok(listing.time_limit(PROBE_TIME_LIMIT).text().await?.lines().count())
    }

    /// The short name of the branch that its `HEAD` names, if that has a commit.
    pub async fn default_branch(&self) -> Result<Option<String>, Error> {
        let listing = Git::with_remote(Path::new("/"), self).args([
            "ls-remote",
            "--symref",
            "origin",
            "HEAD",
        ]);
        let listing = listing.time_limit(PROBE_TIME_LIMIT).text().await?;
        let name = listing
            .lines()
            .find_map(|line| line.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD"));
        Ok(name.map(str::to_owned))
    }

    /// Tests that the remote accepts a push with this login. Nothing is sent.
    pub async fn try_push(&self) -> Result<(), Error> {
        let scratch = crate::trees::scratch_repository().await?;
        let pushing = Git::with_remote(scratch.path(), self).args([
            "push",
            "--dry-run",
            "origin",
            ":refs/nodewell/none",
        ]);
        pushing.time_limit(PROBE_TIME_LIMIT).run().await
    }
}

impl Mirror {
    /// Lists the remote's refs by full name. In a pattern, `*` crosses `/`. Nothing is fetched.
    pub async fn list_remote(&self, patterns: &[&str]) -> Result<BTreeMap<String, Sha>, Error> {
        let listing = self.git_with_remote().args(["ls-remote", "--refs", "origin"]).args(patterns);
        let listing = listing.time_limit(LISTING_TIME_LIMIT).text().await;
        let listing = listing.map_err(Error::cannot(format!("list {}", self.remote)))?;
        let entry = |line: &str| {
            let (id, name) = line.split_once('\t')?;
            Some((name.to_owned(), Sha::parse(id).ok()?))
        };
        Ok(listing.lines().filter_map(entry).collect())
    }

    /// Fetches `full_ref` unless the commit is here. No ref keeps it, so git drops it after weeks.
    pub async fn fetch_commit(&self, full_ref: &str, commit: &Sha) -> Result<(), Error> {
        if self.has(commit).await {
            return Ok(());
        }
        self.fetch_objects(full_ref).await.map_err(Error::cannot(format!("fetch {full_ref}")))?;
        if !self.has(commit).await {
            let why = format!("{full_ref} does not hold the commit {commit}");
            return Err(Error::new(ErrorKind::NotFound, why));
        }
        Ok(())
    }

    /// Writes no ref and so takes no lock: a slow fetch here does not delay that of the branches.
    pub(crate) async fn fetch_objects(&self, source: &str) -> Result<(), Error> {
        self.prepare_to_fetch()?;
        // Git keeps the objects as one pack, so that a fetch that is cut short leaves no commit
        // without its files.
        (self.git_with_remote())
            .args(["-c", "fetch.unpackLimit=1", "fetch", "--quiet", "--no-write-fetch-head"])
            .args(["--no-tags", "--no-recurse-submodules", "--end-of-options", "origin", source])
            .must_progress()
            .run()
            .await
    }

    /// Moves the remote's ref only if it stands at `old`, or with `None` only if it is absent.
    pub async fn compare_and_swap(
        &self,
        full_ref: &str,
        old: Option<&Sha>,
        new: &Sha,
    ) -> Result<(), Error> {
        let lease = format!("--force-with-lease={full_ref}:{}", old.map_or("", Sha::as_str));
        let pushed = self.push(vec![lease, "origin".to_owned(), format!("{new}:{full_ref}")]).await;
        pushed.map_err(Error::cannot(format!("push to {full_ref}")))
    }

    /// Succeeds if the ref is gone already.
    pub async fn delete_remote(&self, full_ref: &str) -> Result<(), Error> {
        if self.list_remote(&[full_ref]).await?.is_empty() {
            return Ok(());
        }
        let deleted = self.push(vec!["origin".to_owned(), format!(":{full_ref}")]).await;
        deleted.map_err(Error::cannot(format!("delete {full_ref}")))
    }

    /// The push runs to its end even if the caller is dropped or the aggregator exits. A push that
    /// is killed half way can leave a lock on the remote that refuses every later one.
    async fn push(&self, args: Vec<String>) -> Result<(), Error> {
        let (lock, mirror) = (self.lock().await?, self.clone());
        // Git keeps the lock if it outlives us, so that the next aggregator's first fetch waits,
        // and sees whether this push arrived.
        let shared = lock.try_clone().map_err(Error::at(&self.path))?;
        let pushing = tokio::spawn(async move {
            let pushed = (mirror.git_with_remote())
                .args([
                    "push",
                    "--quiet",
                    "--no-follow-tags",
                    "--no-signed",
                    "--recurse-submodules=no",
                ])
                .args(args)
                .stdin(shared)
                .time_limit(PUSH_TIME_LIMIT)
                .outlives_us()
                .run()
                .await;
            let _ = lock.unlock();
            pushed
        });
        pushing.await.map_err(|panic| Error::new(ErrorKind::NotRun, panic))?
    }
}
