//! Questions about the commits that a mirror has.

use crate::error::{Error, ErrorKind};
use crate::mirror::Mirror;
use crate::sha::Sha;

impl Mirror {
    /// The commit that a revision names.
    pub async fn resolve(&self, revision: &str) -> Option<Sha> {
        let commit = format!("{revision}^{{commit}}");
        self.git().args(["rev-parse", "--verify", "--end-of-options", &commit]).sha().await.ok()
    }

    pub async fn has(&self, commit: &Sha) -> bool {
        self.resolve(commit.as_str()).await.as_ref() == Some(commit)
    }

    pub async fn tip(&self, full_ref: &str) -> Result<Sha, Error> {
        let gone = || Error::new(ErrorKind::NotFound, format_args!("{full_ref} is gone"));
        self.resolve(full_ref).await.ok_or_else(gone)
    }

    pub async fn tree_of(&self, commit: &Sha) -> Result<Sha, Error> {
        self.git().args(["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).sha().await
    }

    /// Gives `NAME <ADDRESS>`, and the message.
    pub async fn author_and_message(&self, commit: &Sha) -> Result<(String, String), Error> {
        let log = self.git().args(["log", "-1", "--format=%an <%ae>%n%B", commit.as_str(), "--"]);
        let text = log.text().await?;
        let (author, message) = text.split_once('\n').unwrap_or((&text, ""));
        Ok((author.to_owned(), message.to_owned()))
    }

    /// The full names of the branches from which the commit can be reached.
    pub async fn branches_with(&self, commit: &Sha) -> Result<Vec<String>, Error> {
        self.refs_with(commit, "refs/heads").await
    }

    /// Whether the ref contains the commit. One that was given by id, or that a force push removed,
    /// must not get the ref's rights.
    pub async fn is_on_ref(&self, commit: &Sha, full_ref: &str) -> Result<bool, Error> {
        // Unlike `rev-parse`, this never takes a tag of the same name for a branch that is gone.
        Ok(self.refs_with(commit, full_ref).await?.iter().any(|name| name == full_ref))
    }

    async fn refs_with(&self, commit: &Sha, prefix: &str) -> Result<Vec<String>, Error> {
        let listing = self.git().args(["for-each-ref", "--format=%(refname)", "--contains"]);
        let listing = listing.args([commit.as_str(), "--", prefix]).text().await?;
        Ok(listing.lines().map(String::from).collect())
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub async fn is_reachable(&self, commit: &Sha, tip: &Sha) -> Result<bool, Error> {
        let asking = ["merge-base", "--is-ancestor", commit.as_str(), tip.as_str()];
        Ok(self.git().args(asking).answer().await?.is_yes)
    }

    pub async fn merge_base(&self, one: &Sha, other: &Sha) -> Result<Option<Sha>, Error> {
        let found = self.git().args(["merge-base", one.as_str(), other.as_str()]).answer().await?;
        found.is_yes.then(|| Sha::parse(&found.text)).transpose()
    }

    /// The files that differ between any two commits.
    pub async fn diff(&self, one: &Sha, other: &Sha) -> Result<Vec<String>, Error> {
        let diff = self.git().args(["diff-tree", "-r", "-z", "--name-only", "--no-renames"]);
        let diff = diff.args([one.as_str(), other.as_str()]).text().await?;
        Ok(diff.split_terminator('\0').map(String::from).collect())
    }

    /// `None` unless `new` descends from `old`.
    pub async fn changed_paths(&self, old: &Sha, new: &Sha) -> Option<Vec<String>> {
        self.is_reachable(old, new).await.ok().filter(|&descends| descends)?;
        self.diff(old, new).await.ok()
    }
}
