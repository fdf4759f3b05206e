//! Ids and names, each a type of its own so that one cannot be passed for another.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

const ID_LENGTH: usize = 10;

macro_rules! names {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl<T: Into<String>> From<T> for $name {
            fn from(text: T) -> Self {
                Self(text.into())
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.0, f)
            }
        }
    )*};
}

names! {
    RunId,
    PipelineId,
    /// An entry of the merge queue.
    EntryId,
    /// The name that the operator gave a repository.
    RepoName,
    /// A full name, such as `refs/heads/main`.
    RefName,
    /// A pull's number on its forge, or the part of its ref that `pull_refs` picks.
    PullId
}

/// Makes a new id of a run, a pipeline or an entry.
pub fn generate<Id: From<String>>() -> Id {
    nodewell_base::random_id(ID_LENGTH).into()
}

impl RefName {
    /// The short name of a branch. Any other ref keeps its full name.
    pub fn branch(&self) -> &str {
        self.strip_prefix("refs/heads/").unwrap_or(self)
    }
}
