//! The commit that a run tests.

use nodewell_git::Sha;
use nodewell_workflow::{Event, Step};

#[derive(Clone, Debug)]
pub struct Revision {
    pub repo: String,
    pub event: Event,
    pub full_ref: String,
    pub sha: Sha,
    /// How `sha` was made, if it was merged here. Such a commit is not trusted.
    pub merge: Option<Merge>,
}

impl Revision {
    pub(crate) fn runs(&self, step: &Step) -> bool {
        step.runs_on(&self.full_ref, self.merge.is_some())
    }
}

#[derive(Clone, Debug)]
pub struct Merge {
    /// The pull's id, or `None` for a merge of several pulls.
    pub pull: Option<String>,
    /// The commit at the ref. If it differs from the tested commit, that one is its merge onto
    /// `base`.
    pub head: Sha,
    pub base_ref: String,
    pub base: Sha,
    /// Each of its pulls is by someone with write access, from a branch of the repository itself.
    pub is_from_team: bool,
}
