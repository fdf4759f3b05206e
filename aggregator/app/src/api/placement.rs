//! The messages about where runs go.

use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NewQuarantine {
    pub reason: Option<String>,
    /// Such as `2h`. Without it, the quarantine lasts until the node is released.
    pub duration: Option<String>,
}
