//! The requests about nodes, tokens and silences.

use std::net::SocketAddr;

use nodewell_fleet::{Drain, Pattern, TokenSummary};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    /// Such as `24h`.
    pub expires_in: String,
    #[serde(default)]
    pub rejoin: bool,
    #[serde(default)]
    pub note: String,
}

#[derive(Serialize, Deserialize)]
pub struct CreatedToken {
    pub token: String,
    #[serde(flatten)]
    pub summary: TokenSummary,
    pub grpc_listen: SocketAddr,
    /// The name of the aggregator's host.
    pub host: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewSilence {
    pub node: Option<Pattern>,
    pub check: Option<Pattern>,
    pub subject: Option<Pattern>,
    /// Such as `2h`.
    pub duration: String,
    pub reason: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewAcknowledgement {
    pub check: Pattern,
    pub subject: Option<Pattern>,
    pub reason: String,
}

#[derive(Serialize, Deserialize)]
pub struct SeriesFilter {
    pub check: Option<Pattern>,
    pub subject: Option<Pattern>,
    pub key: Option<String>,
    /// A time, or a span such as `7d`.
    pub since: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewDrain {
    pub reason: String,
}

#[derive(Serialize, Deserialize)]
pub struct DrainStatus {
    pub node: String,
    pub drain: Option<Drain>,
    /// The ids of the runs that are still there.
    pub runs: Vec<String>,
}
