//! The messages about links that log a browser in.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub const LINKS_ROUTE: &str = "/api/v1/login-links";
pub const FORGE_ROUTE: &str = "/login/forge";
/// Forges have it on record, so it must not change.
pub const FORGE_CALLBACK: &str = "/login/forge/callback";

#[derive(Serialize, Deserialize)]
pub struct NewLoginLink {
    /// The browser reaches the aggregator here.
    pub origin: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct LoginLink {
    pub url: String,
    pub expires: Timestamp,
}
