//! What the three forges have in common.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pull {
    pub id: String,
    pub title: String,
    pub description: String,
    /// A full ref name.
    pub base_ref: String,
    /// The full name under which the base's repository serves the head. It may lag behind `head`.
    pub head_ref: String,
    pub head: String,
    /// The short name of its branch, unless that is in a fork.
    pub own_branch: Option<String>,
    pub author: User,
    /// Cached for some minutes. If someone else owns the fork, they must have write access too.
    pub author_can_write: bool,
    pub is_draft: bool,
    /// An opaque value that changes when someone comments.
    pub activity: String,
}

impl Pull {
    /// Whether a person with write access opened it from a branch of the repository itself.
    pub fn is_teams_own(&self) -> bool {
        self.author_can_write && self.own_branch.is_some() && !self.author.is_app
    }

    pub(crate) fn base_branch(&self) -> &str {
        self.base_ref.strip_prefix("refs/heads/").unwrap_or(&self.base_ref)
    }
}

/// Both branches are the repository's own, by their short names.
pub struct NewPull<'a> {
    pub branch: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub description: &'a str,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct User {
    pub id: i64,
    pub login: String,
    /// A GitHub App, such as Dependabot.
    #[serde(default, rename = "type", deserialize_with = "is_bot")]
    pub is_app: bool,
}

fn is_bot<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    Ok(String::deserialize(deserializer)? == "Bot")
}

/// What the queue's commits are like.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    pub is_squashed: bool,
    pub is_signed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reviews {
    Met,
    /// What is missing, as a clause: "it has 0 of 1 required approvals".
    Unmet(String),
}

impl Reviews {
    pub(crate) fn counted(approvals: usize, required: usize) -> Self {
        if approvals >= required {
            return Self::Met;
        }
        Self::Unmet(format!("it has {approvals} of {required} required approvals"))
    }

    pub(crate) fn unmet(why: &str) -> Self {
        Self::Unmet(why.to_owned())
    }

    pub(crate) fn changes_requested() -> Self {
        Self::unmet("a reviewer has asked for changes")
    }

    /// Gives the first unmet result. `next` costs requests, so it is awaited only if `self` is met.
    pub(crate) async fn and(
        self,
        next: impl Future<Output = crate::Result<Self>>,
    ) -> crate::Result<Self> {
        if self == Self::Met { next.await } else { Ok(self) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    /// A later comment has a higher id.
    /// Reviews have their own ids, in the order in which they began.
    pub id: u64,
    pub is_review: bool,
    pub author: User,
    pub text: String,
    pub created_at: Timestamp,
}

/// A commit status's state. A forge that lacks one gets the nearest that passes or fails alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Pending,
    Running,
    Success,
    Failure,
    Error,
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Status {
    pub context: String,
    pub state: State,
    pub description: String,
    pub url: Option<String>,
}

/// Where a commit was found. GitLab files a status under it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// A full ref name.
    Ref(String),
    Pull(String),
}

/// How a pull reached its base.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Landing {
    /// The pull's head that was tested.
    pub head: String,
    /// The commit on the base that holds the pull.
    pub commit: String,
    /// Whether the pull was squashed. If not, `head` is part of the base.
    pub is_squashed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marked {
    Merged,
    /// The forge shows it as closed, so its readers need to be told that it landed.
    Closed,
    /// The pull has commits that did not land, so it stays open.
    LeftOpen,
    /// An open issue blocks it, so the forge will neither mark it nor close it.
    Blocked,
}
