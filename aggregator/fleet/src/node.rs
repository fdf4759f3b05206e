//! One node: what is stored of it, what is only in memory, and how it is shown.

use std::cmp::Reverse;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use jiff::Timestamp;
use nodewell_proto::{Check, Facts, Grade};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::budget::Budget;
use crate::presence::Presence;
use crate::report::Report;
use crate::series::Accumulator;
use crate::session::limits::{CONNECT_BURST, EVENT_BURST};
use crate::session::{Link, Order};
use crate::{AcknowledgedFault, Claim, Error, Fleet, Hardware, Result, Silence, State};

/// Stored as JSON, so fields are only ever added.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The fingerprint of its key. `None` for the aggregator's own host.
    pub key: Option<String>,
    /// The id of the token that it enrolled with.
    pub token: Option<String>,
    pub removed: bool,
    pub ephemeral: bool,
    pub agent_version: String,
    /// A copy of the presence's, made when saving.
    pub state: State,
    pub last_seen: Timestamp,
    /// No later event from the agent can have happened before this.
    pub events_since: Timestamp,
    pub acknowledged: Vec<AcknowledgedFault>,
    /// The `fleet.*` checks that warn.
    pub outliers: Vec<Check>,
}

pub struct Node {
    pub record: Record,
    pub presence: Presence,
    pub report: Option<Arc<Report>>,
    pub link: Option<Link>,
    /// Other keys that ask for this name.
    pub claims: Vec<Claim>,
    pub series: Accumulator,
    pub snapshot_saved: Instant,
    pub connect_budget: Budget,
    pub event_budget: Budget,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct NodeSummary {
    pub name: String,
    /// `Unknown` unless the node is online.
    pub grade: Grade,
    pub unknown: u32,
    pub state: State,
    pub last_seen: Timestamp,
    /// The grade when it was last seen.
    pub last_grade: Grade,
    /// Whether it has a stream. An online node may be between two.
    pub connected: bool,
    pub ephemeral: bool,
    /// A silence covers the whole node.
    pub silenced: bool,
    pub agent_version: String,
    /// The checks that warned or failed when it was last seen, worst first.
    pub problems: Vec<Check>,
    pub hardware: Hardware,
}

#[derive(Serialize)]
pub struct NodeDetail {
    #[serde(flatten)]
    pub summary: NodeSummary,
    /// The checks and facts are from `last_seen`, and may no longer hold.
    pub stale: bool,
    /// Worst first.
    pub checks: Vec<Check>,
    pub facts: Facts,
    pub acknowledged: Vec<AcknowledgedFault>,
    pub silences: Vec<Silence>,
}

impl Node {
    pub fn new(record: Record, presence: Presence) -> Self {
        Self {
            record,
            presence,
            report: None,
            link: None,
            claims: Vec::new(),
            series: Accumulator::default(),
            snapshot_saved: Instant::now(),
            connect_budget: Budget::new(CONNECT_BURST),
            event_budget: Budget::new(EVENT_BURST),
        }
    }

    /// A node that has just enrolled is shown once it has reported, or has failed to.
    pub fn is_listed(&self) -> bool {
        !self.record.removed && (self.report.is_some() || self.presence.state != State::Online)
    }

    pub fn is_present(&self) -> bool {
        !self.record.removed && (self.link.is_some() || self.presence.state == State::Online)
    }

    pub fn problems(&self) -> impl Iterator<Item = &Check> {
        self.report.iter().flat_map(|report| &report.problems).chain(&self.record.outliers)
    }

    pub fn checks(&self) -> Vec<Check> {
        let reported = self.report.iter().flat_map(|report| report.decode().checks);
        reported.chain(self.record.outliers.iter().cloned()).collect()
    }

    pub fn close_stream(&mut self, status: tonic::Status) {
        if let Some(link) = self.link.take() {
            link.order(Order::Close(status));
        }
    }

    pub fn summary(&self, name: &str, silences: &[Silence]) -> NodeSummary {
        let verdict = self.report.as_ref().map(|report| report.verdict).unwrap_or_default();
        let last_grade = self.problems().map(Check::grade).fold(verdict.grade, Grade::max);
        let mut problems: Vec<_> = self.problems().cloned().collect();
        problems.sort_by_key(|check| Reverse(check.grade()));
        let state = self.presence.state;
        NodeSummary {
            name: name.to_owned(),
            grade: if state == State::Online { last_grade } else { Grade::Unknown },
            unknown: verdict.unknown,
            state,
            last_seen: self.record.last_seen,
            last_grade,
            connected: self.link.is_some(),
            ephemeral: self.record.ephemeral,
            silenced: silences.iter().any(|silence| silence.covers(name, None)),
            agent_version: self.record.agent_version.clone(),
            problems,
            hardware: self
                .report
                .as_ref()
                .map(|report| report.hardware.clone())
                .unwrap_or_default(),
        }
    }
}

impl NodeSummary {
    /// Higher for a node that needs attention sooner.
    pub fn urgency(&self) -> u8 {
        if self.state == State::Lost { u8::MAX } else { self.grade.urgency() }
    }
}

impl Fleet {
    /// Every node, by name.
    pub fn nodes(&self) -> Vec<NodeSummary> {
        self.nodes_after("", usize::MAX)
    }

    pub fn nodes_after(&self, name: &str, limit: usize) -> Vec<NodeSummary> {
        let roster = self.roster();
        let nodes = roster.nodes.range::<str, _>((Excluded(name), Unbounded));
        let listed = nodes.filter(|(_, node)| node.is_listed()).take(limit);
        listed.map(|(name, node)| node.summary(name, &roster.ledger.silences)).collect()
    }

    pub fn node(&self, name: &str) -> Result<NodeDetail> {
        let roster = self.roster();
        let node = roster.nodes.get(name).filter(|node| node.is_listed());
        let node = node.ok_or_else(|| no_such_node(name))?;
        let mut snapshot = node.report.as_ref().map(|report| report.decode()).unwrap_or_default();
        snapshot.checks.extend(node.record.outliers.iter().cloned());
        snapshot.checks.sort_by_key(|check| Reverse(check.grade().urgency()));
        let silences = &roster.ledger.silences;
        Ok(NodeDetail {
            summary: node.summary(name, silences),
            stale: node.presence.state != State::Online,
            checks: snapshot.checks,
            facts: snapshot.facts.unwrap_or_default(),
            acknowledged: node.record.acknowledged.clone(),
            silences: silences.iter().filter(|silence| silence.is_for(name)).cloned().collect(),
        })
    }
}

pub fn no_such_node(name: &str) -> Error {
    Error::NotFound(format!("there is no node {name:?}; `nodewell nodes` lists them"))
}
