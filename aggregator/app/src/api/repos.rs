//! The repositories that are watched.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Repos {
    pub repos: Vec<Repo>,
}

#[derive(Serialize, Deserialize)]
pub struct Repo {
    pub name: String,
    pub last_webhook_at: Option<Timestamp>,
}
