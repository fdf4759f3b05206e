//! Whose fault a failure is, whether to try again, and which nodes to quarantine. Pure.

mod diagnosis;
mod odds;
mod quarantine;
mod record;
mod ruling;
#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use nodewell_runner::Fault;
use serde::{Deserialize, Serialize};

use self::diagnosis::Symptom;
pub(crate) use self::diagnosis::{MemoryKill, Signs};
pub(crate) use self::record::{NodeRecord, Records};
pub use self::record::{Quarantine, QuarantinedBy};
use crate::fitness::Fitness;
use crate::placement::{Policy, Request, World};
use crate::run::{Cause, Run, Status};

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
    /// The node's other runs.
    Outcomes,
    /// The run's attempts on other nodes.
    Elsewhere,
}

/// Decides about nodes, and changes their records.
pub(crate) struct Referee<'a> {
    pub fitness: &'a Fitness,
    pub records: &'a mut Records,
    pub policy: &'a Policy,
    pub host: Option<&'a str>,
    pub now: Timestamp,
}

/// An attempt that has ended.
pub(crate) struct Case<'a> {
    pub run: &'a Run,
    pub result: &'a Result<(), Fault>,
    /// Where it ran, or was to start.
    pub node: Option<&'a str>,
    pub request: &'a Request,
    pub signs: &'a Signs,
    pub earlier: &'a [Trace],
    pub retries: u32,
}

/// What later attempts need to know of one that did not pass. A stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Trace {
    attempt: u32,
    node: String,
    kind: TraceKind,
    symptoms: Vec<Symptom>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum TraceKind {
    /// A step failed, with no sign against the node.
    Failed,
    /// Likewise, but the node's outcomes cast doubt on it.
    Doubted,
    NodesFault,
    DidNotStart,
}

#[derive(Debug)]
pub(crate) struct Ruling {
    pub status: Status,
    pub cause: Option<Cause>,
    pub reason: Option<String>,
    pub evidence: Vec<Evidence>,
    pub is_worth_retrying: bool,
    /// No attempt can work until the cluster's credential is replaced.
    pub awaits_credential: bool,
    pub trace: Option<Trace>,
    pub effects: Effects,
}

/// What a ruling changes beyond its own attempt.
#[derive(Debug, Default)]
pub(crate) struct Effects {
    /// The nodes whose records must be saved.
    pub changed: Vec<String>,
    pub revisions: Vec<Revision>,
    /// A node, and a line for its history.
    pub news: Vec<(String, String)>,
}

/// What has since come to light about an attempt that was followed by another.
#[derive(Debug)]
pub(crate) struct Revision {
    pub run: String,
    pub attempt: u32,
    pub cause: Option<Cause>,
    pub evidence: Evidence,
}

impl Referee<'_> {
    pub fn world(&self) -> World<'_> {
        let Self { fitness, policy, host, now, .. } = *self;
        World { fitness, records: self.records, policy, host, now }
    }
}

impl Request {
    pub fn after(earlier: &[Trace]) -> Self {
        let nodes = |kinds: [TraceKind; 2]| {
            earlier.iter().filter(|it| kinds.contains(&it.kind)).map(|it| it.node.clone()).collect()
        };
        Self {
            shunned: nodes([TraceKind::Doubted, TraceKind::NodesFault]),
            avoided: nodes([TraceKind::Failed, TraceKind::DidNotStart]),
            ..Self::default()
        }
    }
}

impl Evidence {
    fn new(kind: EvidenceKind, summary: impl ToString) -> Self {
        Self { kind, summary: summary.to_string() }
    }
}
