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
    /// A merge of several pulls has none.
    pub pull: Option<String>,
    /// The commit at the ref. If that is not the tested one, merging it onto `base` gave that.
    pub head: Sha,
    pub base_ref: String,
    pub base: Sha,
    /// Each of its pulls is by someone with write access, from a branch of the repository itself.
    pub is_from_team: bool,
}
