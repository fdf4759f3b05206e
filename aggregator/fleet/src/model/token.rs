//! A join token. Only a hash of its secret is kept.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Token {
    pub id: String,
    pub secret_sha256: String,
    pub note: String,
    pub created: Timestamp,
    pub expires: Timestamp,
    pub rejoin: bool,
    pub revoked: bool,
}

/// A join token, without its secret.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema), schemars(rename = "Token"))]
pub struct TokenSummary {
    pub id: String,
    pub note: String,
    #[cfg_attr(feature = "json-schema", schemars(with = "crate::schema::Time"))]
    pub created: Timestamp,
    #[cfg_attr(feature = "json-schema", schemars(with = "crate::schema::Time"))]
    pub expires: Timestamp,
    /// The token may take over the name of a node that is not online.
    pub rejoin: bool,
    pub revoked: bool,
    /// How many of the current nodes enrolled with the token.
    pub nodes: usize,
}

impl Token {
    pub fn summary(&self, nodes: usize) -> TokenSummary {
        let Self { id, note, created, expires, rejoin, revoked, .. } = self.clone();
        TokenSummary { id, note, created, expires, rejoin, revoked, nodes }
    }
}
