//! A remote's branches and tags, and which branch is its default.

use std::collections::BTreeMap;

use crate::sha::Sha;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Refs {
    /// The commit of each ref, by full name. Tags are peeled, and a tag of a tree or a blob is left
    /// out.
    pub commits: BTreeMap<String, Sha>,
    /// The branch that the remote's `HEAD` names. It is never a guess.
    pub default_branch: Option<String>,
    /// What the remote's `HEAD` points at, when that is no branch.
    pub detached_head: Option<Sha>,
}

/// The remote has branches, and its `HEAD` names none of them.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "its HEAD names no branch, so no run gets what is granted to the default branch; choose one on \
     the forge, or run `git symbolic-ref HEAD {likeliest}` in the repository"
)]
pub struct UnknownDefaultBranch {
    pub likeliest: String,
}

impl Refs {
    /// A branch or tag by its full or short name.
    pub fn find(&self, name: &str) -> Option<(String, Sha)> {
        ["", "refs/heads/", "refs/tags/"].iter().find_map(|prefix| {
            let full_ref = format!("{prefix}{name}");
            self.commits.get(&full_ref).map(|sha| (full_ref.clone(), sha.clone()))
        })
    }

    /// The default branch, or else a guess. Use it to choose what to test, never to decide what to
    /// trust.
    pub fn likeliest_branch(&self) -> Option<&str> {
        let branches = self.commits.iter().filter(|(name, _)| name.starts_with("refs/heads/"));
        let unlikelihood = |(name, commit): &(&String, &Sha)| {
            let is_usual = matches!(name.as_str(), "refs/heads/main" | "refs/heads/master");
            (!is_usual, self.detached_head.as_ref() != Some(commit))
        };
        let guess = || branches.min_by_key(unlikelihood).map(|(name, _)| name.as_str());
        self.default_branch.as_deref().or_else(guess)
    }

    pub fn unknown_default_branch(&self) -> Option<UnknownDefaultBranch> {
        let likeliest = self.likeliest_branch().filter(|_| self.default_branch.is_none())?;
        Some(UnknownDefaultBranch { likeliest: likeliest.to_owned() })
    }
}
