//! What `ci` is told of nodes. Whoever knows them implements [`Nodes`].

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use nodewell_workflow::DiskKind;
use serde::{Deserialize, Serialize};

use crate::usage::{NodeState, Workload};

pub trait Nodes: Send + Sync {
    /// Asked for each placement, so it must be cheap.
    fn fitness(&self) -> Arc<Fitness>;

    /// One node as its agent last reported it, with what it saw of one sandbox.
    fn sight(&self, node: &str, sandbox: &str) -> Option<Sighting>;

    /// Adds a line to the node's history.
    fn note(&self, node: &str, text: &str);
}

/// Every node that has an agent.
#[derive(Clone, Debug, Default)]
pub struct Fitness {
    pub nodes: BTreeMap<String, NodeFitness>,
    /// The one that the aggregator grades itself.
    pub own_host: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct NodeFitness {
    pub state: Presence,
    pub problems: Vec<Problem>,
    /// Of each GPU that can be opened for work.
    pub gpu_drivers: Vec<String>,
    pub disks: Vec<Disk>,
}

#[derive(Clone, Copy, Debug)]
pub struct Disk {
    pub kind: DiskKind,
    pub is_failing: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    #[default]
    Online,
    Lost,
    Left,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warn,
    Fail,
}

#[derive(Clone, Debug, Default)]
pub struct Sighting {
    pub at: Timestamp,
    pub state: NodeState,
    /// Since boot, without those that are known to be at a container's own limit.
    pub host_oom_kills: Option<u64>,
    pub workload: Option<Workload>,
    /// The host killed a process of this very sandbox for lack of memory.
    pub is_oom_victim: bool,
}

impl Presence {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Online => "online",
            Self::Lost => "lost",
            Self::Left => "left",
        }
    }
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Warn => "warn",
            Self::Fail => "fail",
        }
    }
}

impl Problem {
    /// Such as `disk.smart nvme0`. It tells the check from the node's others.
    pub fn title(&self) -> String {
        format!("{} {}", self.check, self.subject).trim_end().to_owned()
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}s ({})", self.title(), self.grade.as_str(), self.summary)
    }
}
