//! The messages about links that log a browser in.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub const LINKS_ROUTE: &str = "/api/v1/login-links";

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
