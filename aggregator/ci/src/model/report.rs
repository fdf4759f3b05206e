//! What an attempt used, and how its node was meanwhile. It is stored as JSON, so its names are a
//! stored format.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::fitness::{Presence, Problem};
use super::state::Status;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AttemptReport {
    /// The observations behind the attempt's cause.
    pub evidence: Vec<Evidence>,
    /// Remarks on the attempt's placement.
    pub notes: Vec<String>,
    /// The attempt's offset in the run's log, in bytes.
    pub log_start: Option<u64>,
    pub steps: Vec<StepReport>,
    pub usage: Usage,
    pub samples: Vec<Sample>,
    pub size: Option<AskedSize>,
    pub workload: Option<Workload>,
    /// `None` if the node has no agent.
    pub node_state: Option<NodeState>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepReport {
    /// The step's position in the workflow, from 1. `stop` is 0.
    pub number: usize,
    pub name: String,
    pub status: Status,
    pub exit_code: Option<u8>,
    /// The line of its script that failed, from 1.
    pub failed_line: Option<u32>,
    pub started_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    /// The offset of the step's heading in the run's log, in bytes.
    pub log_start: u64,
    pub log_end: Option<u64>,
    pub usage: Usage,
    pub node_state: Option<NodeState>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub cpu_seconds: Option<f64>,
    /// The share of active scheduler periods in which the CPU limit was hit.
    pub throttled_percent: Option<f64>,
    /// Peak memory, without the page cache that the kernel can reclaim.
    pub peak_working_set_bytes: Option<u64>,
    pub peak_memory_bytes: Option<u64>,
    pub read_bytes: Option<u64>,
    pub written_bytes: Option<u64>,
    pub peak_processes: Option<u64>,
    pub oom_kills: Option<u64>,
}

/// Usage over the time since the previous sample.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub at: Timestamp,
    pub cpu_cores: Option<f64>,
    pub working_set_bytes: Option<u64>,
}

/// What the workflow or the operator's size asked for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AskedSize {
    pub cpu_cores: Option<f64>,
    pub memory_bytes: Option<u64>,
    pub memory_limit_bytes: u64,
}

/// The whole pod with its services, as the node's agent last saw it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Workload {
    pub pod_uid: Option<String>,
    /// The id of the steps' container.
    pub container_id: Option<String>,
    #[serde(flatten)]
    pub usage: Usage,
    /// The peak of PSI's `some avg10`: the share of ten seconds in which some task was stalled.
    pub cpu_pressure_percent: Option<f64>,
    pub memory_pressure_percent: Option<f64>,
    pub io_pressure_percent: Option<f64>,
}

/// The worst that was seen of a node over some time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub kind: EvidenceKind,
    pub summary: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EvidenceKind {
    /// What the runner itself saw.
    Runner,
    OwnLimit,
    /// Nothing was wrong with the node, or nothing is known of it.
    Node,
    NodeLost,
    /// The node ended the pod.
    Kubelet,
    Check,
    Disk,
    HostOom,
    /// A program raised a fault on a GPU.
    Xid,
    /// The node's other runs.
    Outcomes,
    /// The run's attempts on other nodes.
    Elsewhere,
    /// The history of the tests that failed.
    Tests,
}

impl Evidence {
    pub(crate) fn new(kind: EvidenceKind, summary: impl ToString) -> Self {
        Self { kind, summary: summary.to_string() }
    }
}

pub(crate) fn higher(one: Option<f64>, other: Option<f64>) -> Option<f64> {
    one.into_iter().chain(other).reduce(f64::max)
}
