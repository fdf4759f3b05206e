//! How a run, an attempt or a step stands, and whose fault that is.

use serde::{Deserialize, Serialize};
use strum::{AsRefStr, EnumString, VariantArray, VariantNames};

#[derive(
    Clone, Copy, PartialEq, Serialize, Deserialize, AsRefStr, EnumString, VariantArray, VariantNames,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Queued,
    Running,
    Success,
    Failure,
    Error,
    Skipped,
    Cancelled,
}

impl Status {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

#[derive(Clone, Copy, Serialize, Deserialize, AsRefStr)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Cause {
    Code,
    Node,
    Infrastructure,
}
