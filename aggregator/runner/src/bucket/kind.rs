//! The kinds of blob. Each has its own folder in the store.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Artifacts,
    Cache,
    Checkout,
    /// The only kind that a pod can write.
    Staging,
}

impl Kind {
    pub(super) fn folder_name(self) -> &'static str {
        match self {
            Self::Artifacts => "artifacts",
            Self::Cache => "caches",
            Self::Checkout => "checkouts",
            Self::Staging => "staging",
        }
    }
}
