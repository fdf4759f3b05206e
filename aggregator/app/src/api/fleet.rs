//! The messages about nodes, alarms, tokens and silences.

use std::net::SocketAddr;

use jiff::Timestamp;
use nodewell_fleet::{AcknowledgedFault, Drain, GroupSummary, Pattern, Series, TokenSummary};
use serde::{Deserialize, Serialize};

pub const DEFAULT_SERIES_SPAN: &str = "1d";

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    /// How long agents may join with the token.
    #[cfg_attr(test, schemars(with = "nodewell_fleet::schema::Span"))]
    pub expires_in: String,
    #[serde(default)]
    pub rejoin: bool,
    #[serde(default)]
    pub note: String,
}

/// A new join token. No other answer has its secret.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CreatedToken {
    pub token: String,
    #[serde(flatten)]
    pub summary: TokenSummary,
    pub grpc_listen: SocketAddr,
    /// The name of the aggregator's host.
    pub host: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct NewSilence {
    pub node: Option<Pattern>,
    /// A check's id, or the part before its dot.
    pub check: Option<Pattern>,
    /// A check's subject or identity.
    pub subject: Option<Pattern>,
    /// How long the silence lasts.
    #[cfg_attr(test, schemars(with = "nodewell_fleet::schema::Span"))]
    pub duration: String,
    pub reason: String,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct NewAcknowledgement {
    /// A check's id, or the part before its dot.
    pub check: Pattern,
    /// A check's subject or identity.
    pub subject: Option<Pattern>,
    pub reason: String,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SeriesFilter {
    /// A check's id, or the part before its dot.
    pub check: Option<Pattern>,
    /// A check's subject or identity.
    pub subject: Option<Pattern>,
    pub key: Option<String>,
    /// A time, or a span back from now, such as `7d`.
    #[cfg_attr(test, schemars(extend("default" = DEFAULT_SERIES_SPAN)))]
    pub since: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct NewDrain {
    pub reason: String,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct DrainStatus {
    pub node: String,
    pub drain: Option<Drain>,
    /// The ids of the runs that are still there.
    pub runs: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SeriesList {
    pub series: Vec<Series>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct GroupList {
    pub groups: Vec<GroupSummary>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct AcknowledgedList {
    /// The faults that this request accepted.
    pub acknowledged: Vec<AcknowledgedFault>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct AlarmList {
    pub alarms: Vec<Alarm>,
}

/// A problem of the aggregator itself.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Alarm {
    pub name: String,
    #[cfg_attr(test, schemars(with = "nodewell_fleet::schema::Time"))]
    pub since: Timestamp,
    pub summary: String,
}

impl From<nodewell_base::alarm::Alarm> for Alarm {
    fn from(alarm: nodewell_base::alarm::Alarm) -> Self {
        Self { name: alarm.id.to_string(), since: alarm.since, summary: alarm.message }
    }
}

// An empty filter picks every acknowledgement, so a misspelt key must be an error.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct AcknowledgementFilter {
    /// A check's id, or the part before its dot.
    pub check: Option<Pattern>,
    /// A check's subject or identity.
    pub subject: Option<Pattern>,
}
