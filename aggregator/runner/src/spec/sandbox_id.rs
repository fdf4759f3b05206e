//! The name of an attempt's sandbox.

use std::fmt;

/// The id is generated, so that it is valid as any name or label.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct SandboxId(pub(crate) String);

impl SandboxId {
    pub fn generate() -> Self {
        Self(format!("nodewell-{}", nodewell_base::random_id(12)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for SandboxId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
