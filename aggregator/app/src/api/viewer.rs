//! Who is asking, and what they may do.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Whose token or login a request has.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "role", rename_all = "lowercase")]
pub enum Viewer {
    Operator,
    Reader,
    /// Someone who has logged in with a forge, and who sees only these repositories.
    Person {
        name: String,
        repos: BTreeMap<String, Right>,
    },
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Right {
    Read,
    Write,
}

impl Viewer {
    pub fn right(&self, repo: &str) -> Option<Right> {
        match self {
            Self::Operator => Some(Right::Write),
            Self::Reader => Some(Right::Read),
            Self::Person { repos, .. } => repos.get(repo).copied(),
        }
    }

    pub fn is_person(&self) -> bool {
        matches!(self, Self::Person { .. })
    }
}
