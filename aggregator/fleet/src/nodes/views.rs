//! Nodes as the API shows them, and as whoever places work sees them.

use std::cmp::Reverse;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use jiff::Timestamp;
use nodewell_proto::{Check, Facts, Grade, Snapshot};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::model::acknowledgement::AcknowledgedFault;
use crate::model::event::Event;
use crate::model::group::{Labels, PolicySummary};
use crate::model::node::{Command, Drain, Node, Record, no_such_node};
use crate::model::presence::State;
use crate::model::proof::{ProofRecord, ProofSummary};
use crate::model::report::Hardware;
use crate::model::silence::Silence;
use crate::settings::ProofSettings;
use crate::state::handle::Fleet;

#[derive(Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema), schemars(rename = "Node"))]
pub struct NodeSummary {
    pub name: String,
    /// `unknown` unless the node is online.
    pub grade: Grade,
    /// How many checks could not be read.
    pub unknown: u32,
    pub state: State,
    #[cfg_attr(feature = "json-schema", schemars(with = "crate::schema::Time"))]
    pub last_seen: Timestamp,
    /// The grade when the node was last seen.
    pub last_grade: Grade,
    /// Whether the agent has a stream open. An online node may be between two streams.
    pub connected: bool,
    pub ephemeral: bool,
    /// A silence covers the whole node.
    pub silenced: bool,
    pub agent_version: String,
    /// The node is away, and a new key asks for its name.
    #[serde(default)]
    pub awaits_approval: bool,
    pub drain: Option<Drain>,
    #[serde(default)]
    pub groups: Vec<String>,
    #[serde(default)]
    pub labels: Labels,
    #[serde(default)]
    pub policy: PolicySummary,
    /// Null unless one of the node's groups names a proof.
    pub proof: Option<ProofSummary>,
    /// The checks that warned or failed when the node was last seen, worst first.
    pub problems: Vec<Check>,
    pub hardware: Hardware,
}

#[derive(Serialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct NodeDetail {
    #[serde(flatten)]
    pub summary: NodeSummary,
    /// The checks and facts are from `last_seen`, and may no longer hold.
    pub stale: bool,
    /// Worst first.
    pub checks: Vec<Check>,
    /// What the agent measured. This is informational, and its fields may change.
    #[cfg_attr(
        feature = "json-schema",
        schemars(with = "serde_json::Map<String, serde_json::Value>")
    )]
    pub facts: Facts,
    pub acknowledged: Vec<AcknowledgedFault>,
    pub silences: Vec<Silence>,
}

/// A borrowed view, which copies and decodes nothing, since there may be thousands of nodes.
pub struct NodeView<'a> {
    pub name: &'a str,
    pub state: State,
    /// The aggregator's own agent grades this node.
    pub is_own_host: bool,
    pub awaits_approval: bool,
    pub drain: Option<&'a Drain>,
    pub proof: Option<(&'a ProofSettings, &'a ProofRecord)>,
    /// The checks that warned or failed when the node was last seen.
    pub problems: Vec<&'a Check>,
    pub hardware: Option<&'a Hardware>,
}

impl Node {
    pub(super) fn summary(&self, name: &str, silences: &[Silence]) -> NodeSummary {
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
            awaits_approval: self.awaits_approval(),
            drain: self.record.drain.clone(),
            groups: self.membership.groups.clone(),
            labels: self.membership.labels.clone(),
            policy: self.policy(),
            proof: self.membership.proof.as_ref().map(|_| self.record.proof.summary()),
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
        let registry = self.registry();
        let nodes = registry.nodes.range::<str, _>((Excluded(name), Unbounded));
        let listed = nodes.filter(|(_, node)| node.is_listed()).take(limit);
        listed.map(|(name, node)| node.summary(name, &registry.ledger.silences)).collect()
    }

    pub fn node(&self, name: &str) -> Result<NodeDetail> {
        let registry = self.registry();
        let node = registry.nodes.get(name).filter(|node| node.is_listed());
        let node = node.ok_or_else(|| no_such_node(name))?;
        let silences = &registry.ledger.silences;
        let mut detail = NodeDetail {
            summary: node.summary(name, silences),
            stale: node.presence.state != State::Online,
            checks: node.fleet_checks().cloned().collect(),
            facts: Facts::default(),
            acknowledged: node.record.acknowledged.clone(),
            silences: silences.iter().filter(|silence| silence.is_for(name)).cloned().collect(),
        };
        let report = node.report.clone();
        drop(registry);

        let snapshot = report.map(|report| report.decode()).unwrap_or_default();
        detail.facts = snapshot.facts.unwrap_or_default();
        detail.checks.splice(..0, snapshot.checks);
        detail.checks.sort_by_key(|check| Reverse(check.grade().urgency()));
        Ok(detail)
    }

    /// The node's latest snapshot, which is decoded once however often it is asked for.
    pub fn observe(&self, name: &str) -> Option<(NodeSummary, Arc<Snapshot>)> {
        let registry = self.registry();
        let node = registry.nodes.get(name).filter(|node| node.is_listed())?;
        let (summary, report) =
            (node.summary(name, &registry.ledger.silences), node.report.clone());
        drop(registry);
        Some((summary, report.map(|report| report.decode_cached()).unwrap_or_default()))
    }

    /// Asks the node's agent to sample now. The snapshot that answers repeats `at`.
    pub fn request_sample(&self, name: &str, at: Timestamp) {
        if let Some(link) = self.registry().nodes.get(name).and_then(|node| node.link.as_ref()) {
            link.send(Command::RequestSample(at));
        }
    }

    /// Calls `read` for each node, with the registry locked.
    pub fn survey<T>(&self, mut read: impl FnMut(NodeView<'_>) -> T) -> Vec<T> {
        let registry = self.registry();
        // A drain holds while the node is locked out, and a proof is owed before its first report.
        let is_held = |record: &Record| {
            record.drain.is_some() || (record.proof.owed.is_some() && !record.removed)
        };
        let listed =
            registry.nodes.iter().filter(|(_, node)| node.is_listed() || is_held(&node.record));
        let views = listed.map(|(name, node)| NodeView {
            name,
            state: node.presence.state,
            is_own_host: node.record.key.is_none() && node.link.is_some(),
            awaits_approval: node.awaits_approval(),
            drain: node.record.drain.as_ref(),
            proof: node.membership.proof.as_deref().map(|asked| (asked, &node.record.proof)),
            problems: node.problems().collect(),
            hardware: node.report.as_ref().map(|report| &report.hardware),
        });
        views.map(&mut read).collect()
    }

    /// Adds a line to the node's events, if there is such a node.
    pub fn note(&self, node: &str, text: &str) {
        let mut registry = self.registry();
        if registry.nodes.contains_key(node) {
            registry.record(Event::note(node, text));
        }
    }
}
