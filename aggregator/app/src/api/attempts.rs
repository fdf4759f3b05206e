//! The messages about one attempt at a run: its steps, what it used, and how its node was.

use jiff::Timestamp;
use nodewell_proto::Grade;
use serde::{Deserialize, Serialize};
use strum::AsRefStr;

use super::status::{Cause, Status};

#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub number: u32,
    pub status: Status,
    pub cause: Option<Cause>,
    pub reason: Option<String>,
    pub node: Option<String>,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    /// This is why the attempt has its `cause`.
    pub evidence: Vec<Remark>,
    /// These explain its placement.
    pub notes: Vec<String>,
    /// It begins at this byte of the run's log.
    pub log_start: Option<u64>,
    pub steps: Vec<Step>,
    pub usage: Usage,
    pub samples: Vec<Sample>,
    pub size: Option<Size>,
    pub workload: Option<Workload>,
    /// A node with no agent has none.
    pub node_state: Option<NodeState>,
}

/// A piece of evidence, or a hint.
#[derive(Clone, Serialize, Deserialize)]
pub struct Remark {
    pub kind: String,
    pub summary: String,
}

#[derive(Serialize, Deserialize)]
pub struct Step {
    /// Steps count from 1, and `stop` is 0.
    pub number: usize,
    pub name: String,
    pub status: Status,
    pub exit_code: Option<u8>,
    pub script: Option<String>,
    /// This line of the script failed. They count from 1.
    pub failed_line: Option<u32>,
    pub failed_command: Option<String>,
    pub started_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    pub log_start: u64,
    pub log_end: Option<u64>,
    pub usage: Usage,
    pub node_state: Option<NodeState>,
}

#[derive(Serialize, Deserialize)]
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

/// It covers the time since the sample before.
#[derive(Serialize, Deserialize)]
pub struct Sample {
    pub at: Timestamp,
    pub cpu_cores: Option<f64>,
    pub working_set_bytes: Option<u64>,
}

/// What the workflow, or the operator's size, asked for.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Size {
    pub cpu_cores: Option<f64>,
    pub memory_bytes: Option<u64>,
    pub memory_limit_bytes: u64,
}

/// The whole pod with its services, as the node's agent last saw it.
#[derive(Serialize, Deserialize)]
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
pub struct NodeState {
    pub state: Presence,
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
pub struct Problem {
    pub check: String,
    pub subject: String,
    pub grade: Grade,
    pub summary: String,
}
