//! The messages about secrets. None holds a value.

use serde::{Deserialize, Serialize};
use strum::AsRefStr;

/// This route needs no token, so that an owner needs no other access to seal a secret.
pub const KEY_ROUTE: &str = "/api/v1/secrets/key";

/// A secret's name and its grant, never its value.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Secret"))]
pub struct Grant {
    pub name: String,
    pub source: Source,
    /// The repository that gets the secret. For one of the operator's secrets, this is a pattern.
    pub repo: String,
    /// The refs that get the secret. If there are none, only the default branch does.
    pub refs: Vec<String>,
    /// The team's own pulls onto those refs get it too.
    #[serde(default)]
    pub pulls: bool,
    /// Why a sealed file grants nothing.
    pub refused: Option<String>,
}

#[derive(Serialize, Deserialize, AsRefStr)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "SecretSource"))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Source {
    Operator,
    Sealed,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "SealingKey"))]
pub struct KeyAnswer {
    /// An age recipient.
    pub key: String,
}
