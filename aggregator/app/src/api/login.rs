//! The messages about links that log a browser in.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub const LINKS_ROUTE: &str = "/api/v1/login-links";
pub const FORGE_ROUTE: &str = "/login/forge";
/// OAuth applications are registered with this path, so it must not change.
pub const FORGE_CALLBACK: &str = "/login/forge/callback";

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct NewLoginLink {
    /// Where the browser reaches the aggregator. The default is `--public-url`, else `--listen`.
    pub origin: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct LoginLink {
    pub url: String,
    #[cfg_attr(test, schemars(with = "nodewell_fleet::schema::Time"))]
    pub expires: Timestamp,
}
