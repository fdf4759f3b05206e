//! The information about nodes that `ci` is given.

use std::collections::BTreeMap;

use jiff::Timestamp;
use nodewell_workflow::{Arch, DiskKind};
use serde::{Deserialize, Serialize};

/// Every node that has an agent.
#[derive(Clone, Debug, Default)]
pub struct Fitness {
    pub nodes: BTreeMap<String, NodeFitness>,
    /// The node that the aggregator runs on, and grades itself.
    pub own_host: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct NodeFitness {
    pub state: Presence,
    /// The node is offline, and an agent with a new key has asked for its name.
    pub awaits_approval: bool,
    /// Why the operator has taken it out of service.
    pub drain: Option<String>,
    pub proof: Option<ProofOrder>,
    pub problems: Vec<Problem>,
    /// An older agent does not report this.
    pub arch: Option<Arch>,
    /// The GPUs that a run can use.
    pub gpus: Vec<Gpu>,
    pub disks: Vec<Disk>,
    /// The models of the CPU and the GPUs, by which nodes are grouped into kinds of hardware.
    pub models: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Gpu {
    pub driver: String,
    pub memory_bytes: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Disk {
    pub kind: DiskKind,
    pub is_failing: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Presence {
    #[default]
    Online,
    Lost,
    Left,
}

/// The workflow that a node must pass, and the node's results so far.
#[derive(Clone, Debug, Default)]
pub struct ProofOrder {
    pub repo: String,
    pub workflow: String,
    /// The node takes no runs until it has passed.
    pub is_owed: bool,
    pub due_at: Timestamp,
    pub passed_at: Option<Timestamp>,
    /// When the last attempt ended, unless it passed.
    pub last_failure_at: Option<Timestamp>,
}

/// How one attempt at a proof ended.
pub enum ProofResult {
    /// `workflow` identifies the workflow's version. `seconds` is `None` if a run shared the node.
    Passed {
        workflow: String,
        seconds: Option<f64>,
    },
    Failed(String),
    NotRun(String),
}

/// A check that warns or fails.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub check: String,
    pub subject: String,
    pub grade: Severity,
    pub summary: String,
    /// Its subject is a GPU, or a sensor, fan or link of one.
    #[serde(skip)]
    pub is_of_gpu: bool,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Warn,
    Fail,
}

impl Problem {
    /// The check and its subject, such as `disk.smart nvme0`. No two problems of a node share it.
    pub fn title(&self) -> String {
        format!("{} {}", self.check, self.subject).trim_end().to_owned()
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}s ({})", self.title(), self.grade, self.summary)
    }
}
