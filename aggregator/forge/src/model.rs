//! What the three forges have in common.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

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
    pub author: User,
    /// It may be some minutes old. On a fork that is someone else's, they must be able to write too.
    pub author_can_write: bool,
    pub is_draft: bool,
    /// Changes when someone comments. It has no other meaning.
    pub activity: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct User {
    pub id: i64,
    pub login: String,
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

    pub(crate) fn changes_requested() -> Self {
        Self::Unmet("a reviewer has asked for changes".to_owned())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    /// A later comment has a higher one.
    pub id: u64,
    pub author: User,
    pub text: String,
    pub created_at: Timestamp,
}

/// A forge that lacks one of these is given the nearest that passes or fails alike.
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
    /// If not, `head` is now part of the base.
    pub is_squashed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marked {
    Merged,
    /// The forge shows it as closed, so its readers need to be told that it landed.
    Closed,
    /// It has commits that did not land, so it stays open.
    LeftOpen,
}
