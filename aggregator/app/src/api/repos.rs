//! The repositories that are watched.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Repos {
    pub repos: Vec<Repo>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Repo {
    pub name: String,
    /// When a signed webhook last came, since the aggregator started.
    #[cfg_attr(test, schemars(with = "Option<nodewell_fleet::schema::Time>"))]
    pub last_webhook_at: Option<Timestamp>,
}
