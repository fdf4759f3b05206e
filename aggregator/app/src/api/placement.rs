//! The messages about where runs go.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Placement {
    /// Only `needs` and the operator's own quarantines are applied. The other rules are only shown.
    pub observe_only: bool,
    /// The nodes that placement bars or avoids.
    pub nodes: Vec<NodePlacement>,
    /// The rules that are not applied, since they would exclude too much of the fleet.
    pub overruled: Vec<String>,
    /// Runs have lately landed on these nodes, which have no agent of their name.
    pub without_agent: Vec<String>,
}

/// Which runs a node gets, and why.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Standing"))]
pub struct NodePlacement {
    pub node: String,
    pub takes: Takes,
    pub reasons: Vec<String>,
    pub quarantine: Option<Quarantine>,
}

/// Which runs a node gets.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Takes {
    All,
    /// Runs go there when no other node has room.
    Last,
    NoGpu,
    None,
    MonitorOnly,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Quarantine {
    pub by: QuarantinedBy,
    pub reason: String,
    #[cfg_attr(test, schemars(with = "nodewell_fleet::schema::Time"))]
    pub since: Timestamp,
    #[cfg_attr(test, schemars(with = "Option<nodewell_fleet::schema::Time>"))]
    pub until: Option<Timestamp>,
    #[cfg_attr(test, schemars(with = "Option<nodewell_fleet::schema::Time>"))]
    pub next_probation: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum QuarantinedBy {
    Operator,
    Outcomes,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct NewQuarantine {
    pub reason: Option<String>,
    /// Without a duration, the quarantine lasts until the node is released.
    #[cfg_attr(test, schemars(with = "Option<nodewell_fleet::schema::Span>"))]
    pub duration: Option<String>,
}
