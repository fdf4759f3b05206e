//! The messages about one attempt at a run: its steps, what it used, and how its node was.

use jiff::Timestamp;
use nodewell_proto::Grade;
use serde::{Deserialize, Serialize};
use strum::AsRefStr;

use super::status::{Cause, Status};

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Attempt {
    pub number: u32,
    pub status: Status,
    pub cause: Option<Cause>,
    pub reason: Option<String>,
    pub node: Option<String>,
    #[cfg_attr(test, schemars(with = "Option<nodewell_fleet::schema::Time>"))]
    pub started_at: Option<Timestamp>,
    #[cfg_attr(test, schemars(with = "Option<nodewell_fleet::schema::Time>"))]
    pub finished_at: Option<Timestamp>,
    /// Why the attempt has its `cause`.
    pub evidence: Vec<Remark>,
    /// Why the attempt was placed on its node.
    pub notes: Vec<String>,
    /// The byte offset at which the attempt begins in the run's log.
    pub log_start: Option<u64>,
    pub steps: Vec<Step>,
    pub usage: Usage,
    pub samples: Vec<Sample>,
    pub size: Option<Size>,
    pub workload: Option<Workload>,
    /// Null if the node has no agent.
    pub node_state: Option<NodeState>,
}

/// A piece of evidence, or a hint.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Remark {
    pub kind: String,
    pub summary: String,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Step {
    /// Steps count from 1, and `stop` is 0.
    pub number: usize,
    pub name: String,
    pub status: Status,
    pub exit_code: Option<u8>,
    pub script: Option<String>,
    /// The line of the script that failed, counted from 1.
    pub failed_line: Option<u32>,
    pub failed_command: Option<String>,
    #[cfg_attr(test, schemars(with = "nodewell_fleet::schema::Time"))]
    pub started_at: Timestamp,
    #[cfg_attr(test, schemars(with = "Option<nodewell_fleet::schema::Time>"))]
    pub finished_at: Option<Timestamp>,
    /// The byte offset at which the step begins in the run's log.
    pub log_start: u64,
    /// The byte offset at which the step ends in the run's log.
    pub log_end: Option<u64>,
    pub usage: Usage,
    /// Null if the node has no agent.
    pub node_state: Option<NodeState>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Usage {
    pub cpu_seconds: Option<f64>,
    pub throttled_percent: Option<f64>,
    pub peak_working_set_bytes: Option<u64>,
    pub peak_memory_bytes: Option<u64>,
    pub read_bytes: Option<u64>,
    pub written_bytes: Option<u64>,
    pub peak_processes: Option<u64>,
    pub oom_kills: Option<u64>,
}

/// What the attempt used since the sample before.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Sample {
    #[cfg_attr(test, schemars(with = "nodewell_fleet::schema::Time"))]
    pub at: Timestamp,
    pub cpu_cores: Option<f64>,
    pub working_set_bytes: Option<u64>,
}

/// What the workflow, or the operator's size, asked for.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Size {
    pub cpu_cores: Option<f64>,
    pub memory_bytes: Option<u64>,
    pub memory_limit_bytes: u64,
}

/// The whole pod with its services, as the node's agent last saw it.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Workload {
    pub pod_uid: Option<String>,
    pub container_id: Option<String>,
    #[serde(flatten)]
    pub usage: Usage,
    pub cpu_pressure_percent: Option<f64>,
    pub memory_pressure_percent: Option<f64>,
    pub io_pressure_percent: Option<f64>,
}

/// The worst that was seen of a node over some time.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct NodeState {
    #[cfg_attr(test, schemars(with = "nodewell_fleet::State"))]
    pub state: Presence,
    #[cfg_attr(test, schemars(with = "Grade"))]
    pub grade: String,
    pub problems: Vec<Problem>,
    pub cpu_pressure_percent: Option<f64>,
    pub memory_pressure_percent: Option<f64>,
    pub io_pressure_percent: Option<f64>,
    pub temperature_celsius: Option<f64>,
    pub memory_available_bytes: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, AsRefStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Presence {
    Online,
    Lost,
    Left,
}

/// A check that warns or fails.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Problem {
    pub check: String,
    pub subject: String,
    pub grade: Grade,
    pub summary: String,
}
