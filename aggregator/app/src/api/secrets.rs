//! The messages about secrets. None holds a value.

use nodewell_ci::Grant;
use serde::{Deserialize, Serialize};

/// It needs no token, so that an owner needs no other access to seal a secret.
pub const KEY_ROUTE: &str = "/api/v1/secrets/key";

#[derive(Serialize, Deserialize)]
pub struct SecretList {
    pub secrets: Vec<Grant>,
    pub next_cursor: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct KeyAnswer {
    pub key: String,
}
