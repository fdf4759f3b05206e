//! Pulls: as their forge lists them, and as they were last recorded.

use jiff::Timestamp;
use nodewell_git::{Refs, Sha};

use super::ids::{PullId, RefName};

#[derive(Clone, Debug)]
pub struct OpenPull {
    pub id: PullId,
    pub full_ref: RefName,
    pub head: Sha,
    pub base_ref: RefName,
    pub on_forge: Option<nodewell_forge::Pull>,
}

#[derive(Clone, Debug)]
pub struct KnownPull {
    pub id: PullId,
    pub head: Sha,
    pub base_ref: RefName,
    /// When it was first seen at this head.
    pub seen_at: Timestamp,
    pub tested: Option<Tested>,
}

/// The commits that a pull's newest pipeline tests.
#[derive(Clone, Debug)]
pub struct Tested {
    pub base: Sha,
    pub sha: Sha,
    pub conflict: Option<String>,
}

impl OpenPull {
    /// The pull's source branch, if that is in this repository. With no forge, any branch that
    /// points at the pull's head.
    pub fn branch(&self, refs: &Refs) -> Option<String> {
        let Some(pull) = &self.on_forge else {
            let at_head = refs.commits.iter().filter(|(_, commit)| **commit == self.head);
            return at_head
                .filter_map(|it| it.0.strip_prefix("refs/heads/"))
                .map(Into::into)
                .next();
        };
        pull.own_branch.clone()
    }

    /// With no forge the author is unknown, and counts as a stranger.
    pub fn is_from_stranger(&self) -> bool {
        self.on_forge.as_ref().is_none_or(|pull| !pull.author_can_write)
    }

    /// Only such a pull can be granted a secret.
    pub fn is_from_team(&self) -> bool {
        self.on_forge.as_ref().is_some_and(nodewell_forge::Pull::is_teams_own)
    }
}
