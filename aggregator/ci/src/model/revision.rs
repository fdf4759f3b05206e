//! What a pipeline tests: a commit, and how it came about.

use nodewell_git::Sha;
use nodewell_workflow::Event;

use super::ids::{PullId, RefName, RepoName};

#[derive(Clone, Debug, PartialEq)]
pub struct Revision {
    pub repo: RepoName,
    pub event: Event,
    pub full_ref: RefName,
    pub sha: Sha,
    /// How `sha` was made, for a pull or a batch.
    pub merge: Option<Merge>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Merge {
    /// `None` for a batch.
    pub pull: Option<PullId>,
    /// The pull's own commit, or a batch's tested commit.
    pub head: Sha,
    pub base_ref: RefName,
    pub base: Sha,
}

/// Pipelines with the same key can supersede each other and justify skips. A branch that
/// `pull_refs` matches has two keys, so that a pull's result never counts for a push.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RefKey {
    pub full_ref: RefName,
    pub is_merge: bool,
}

impl Revision {
    /// A commit as it is in the repository.
    pub fn of_commit(repo: RepoName, event: Event, full_ref: RefName, sha: Sha) -> Self {
        Self { repo, event, full_ref, sha, merge: None }
    }

    pub fn key(&self) -> RefKey {
        RefKey { full_ref: self.full_ref.clone(), is_merge: self.merge.is_some() }
    }

    /// The commit that gets the statuses.
    pub fn head(&self) -> &Sha {
        self.merge.as_ref().map_or(&self.sha, |merge| &merge.head)
    }

    pub fn pull(&self) -> Option<&PullId> {
        self.merge.as_ref()?.pull.as_ref()
    }

    pub fn base_ref(&self) -> Option<&RefName> {
        self.merge.as_ref().map(|merge| &merge.base_ref)
    }
}

impl RefKey {
    pub fn of_pushes(full_ref: RefName) -> Self {
        Self { full_ref, is_merge: false }
    }

    pub fn of_merges(full_ref: RefName) -> Self {
        Self { full_ref, is_merge: true }
    }
}
