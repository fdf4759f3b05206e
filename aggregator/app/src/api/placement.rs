//! The messages about where runs go.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Placement {
    /// Only `needs` and the operator's own quarantines are applied. The rest is what would be.
    pub observe_only: bool,
    /// These are the nodes that anything is held against.
    pub nodes: Vec<NodePlacement>,
    /// These rules would exclude too much of the fleet.
    pub overruled: Vec<String>,
    /// Runs have lately landed on these nodes, which have no agent of their name.
    pub without_agent: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct NodePlacement {
    pub node: String,
    pub takes: Takes,
    pub reasons: Vec<String>,
    pub quarantine: Option<Quarantine>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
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
pub struct Quarantine {
    pub by: QuarantinedBy,
    pub reason: String,
    pub since: Timestamp,
    pub until: Option<Timestamp>,
    pub next_probation: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum QuarantinedBy {
    Operator,
    Outcomes,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NewQuarantine {
    pub reason: Option<String>,
    /// Such as `2h`. Without it, the quarantine lasts until the node is released.
    pub duration: Option<String>,
}
