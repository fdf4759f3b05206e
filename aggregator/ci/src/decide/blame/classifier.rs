//! What the failure classifier is given, and what it finds.

use jiff::Timestamp;
use nodewell_runner::Fault;
use serde::{Deserialize, Serialize};

use super::diagnosis::{Signs, Symptom};
use crate::decide::placement::{Policy, Request, World};
use crate::model::fitness::Fitness;
use crate::model::ids::RunId;
use crate::model::node_record::Records;
use crate::model::report::Evidence;
use crate::model::run::Run;
use crate::model::state::{Cause, Status};

/// Decides about nodes, and changes their records.
pub(crate) struct Classifier<'a> {
    pub fitness: &'a Fitness,
    pub records: &'a mut Records,
    pub policy: &'a Policy,
    pub host: Option<&'a str>,
    pub now: Timestamp,
}

/// An attempt that has ended.
pub(crate) struct EndedAttempt<'a> {
    pub run: &'a Run,
    pub result: &'a Result<(), Fault>,
    /// The node on which the attempt ran, or was to start.
    pub node: Option<&'a str>,
    pub request: &'a Request,
    pub signs: &'a Signs,
    pub earlier: &'a [PriorAttempt],
    pub retries: u32,
}

/// What later attempts need to know about one that did not pass. It is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PriorAttempt {
    pub(super) attempt: u32,
    pub(super) node: String,
    pub(super) kind: PriorKind,
    pub(super) symptoms: Vec<Symptom>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum PriorKind {
    /// A step failed, with no sign against the node.
    Failed,
    /// A step failed with no sign against the node, but the node's recent outcomes make it suspect.
    Doubted,
    NodesFault,
    DidNotStart,
}

#[derive(Debug)]
pub(crate) struct Classification {
    pub status: Status,
    pub cause: Option<Cause>,
    pub reason: Option<String>,
    pub evidence: Vec<Evidence>,
    pub is_worth_retrying: bool,
    /// No attempt can work until the cluster's credential is replaced.
    pub awaits_credential: bool,
    pub prior: Option<PriorAttempt>,
    pub effects: Effects,
}

/// What a classification changes beyond its own attempt.
#[derive(Debug, Default)]
pub(crate) struct Effects {
    /// The nodes whose records must be saved.
    pub changed: Vec<String>,
    pub amendments: Vec<Amendment>,
    /// A node, and a line for its history.
    pub news: Vec<(String, String)>,
}

/// New evidence about an earlier attempt.
#[derive(Debug)]
pub(crate) struct Amendment {
    pub run: RunId,
    pub attempt: u32,
    pub cause: Option<Cause>,
    pub evidence: Evidence,
}

impl Classifier<'_> {
    pub fn world(&self) -> World<'_> {
        let Self { fitness, policy, host, now, .. } = *self;
        World { fitness, records: self.records, policy, host, now }
    }
}

impl Request {
    pub fn after(earlier: &[PriorAttempt]) -> Self {
        let nodes = |kinds: [PriorKind; 2]| {
            earlier.iter().filter(|it| kinds.contains(&it.kind)).map(|it| it.node.clone()).collect()
        };
        Self {
            soft_excluded: nodes([PriorKind::Doubted, PriorKind::NodesFault]),
            low_priority: nodes([PriorKind::Failed, PriorKind::DidNotStart]),
            ..Self::default()
        }
    }
}
