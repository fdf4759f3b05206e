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

#[derive(Serialize, Deserialize)]
pub struct TokenSummary {
    pub id: String,
    pub note: String,
    pub created: Timestamp,
    pub expires: Timestamp,
    /// It may take over the name of a node that is not online.
    pub rejoin: bool,
    pub revoked: bool,
    /// How many of today's nodes enrolled with it.
    pub nodes: usize,
}

impl Token {
    pub fn summary(&self, nodes: usize) -> TokenSummary {
        let Self { id, note, created, expires, rejoin, revoked, .. } = self.clone();
        TokenSummary { id, note, created, expires, rejoin, revoked, nodes }
    }
}
