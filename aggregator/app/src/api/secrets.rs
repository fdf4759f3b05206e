//! The messages about secrets. None holds a value.

use serde::{Deserialize, Serialize};
use strum::AsRefStr;

/// It needs no token, so that an owner needs no other access to seal a secret.
pub const KEY_ROUTE: &str = "/api/v1/secrets/key";

#[derive(Serialize, Deserialize)]
pub struct Grant {
    pub name: String,
    pub source: Source,
    /// The operator's is a pattern.
    pub repo: String,
    /// With none, only the default branch gets the secret.
    pub refs: Vec<String>,
    /// The team's own pulls onto those refs get it too.
    #[serde(default)]
    pub pulls: bool,
    /// This is why a sealed file grants nothing.
    pub refused: Option<String>,
}

#[derive(Serialize, Deserialize, AsRefStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Source {
    Operator,
    Sealed,
}

#[derive(Serialize, Deserialize)]
pub struct KeyAnswer {
    pub key: String,
}
