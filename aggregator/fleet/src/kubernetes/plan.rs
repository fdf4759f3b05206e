//! What to change on each Kubernetes Node. Pure.
//!
//! An annotation records the labels and the taint that nodewell wrote. Where the Node differs from
//! that record, a person has changed it, and the change is left alone.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Node, Taint};
use nodewell_proto::{DiskKind, Grade};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::event::{check_title, lost_advice};
use crate::model::input::clipped;
use crate::model::presence::State;
use crate::model::report::Hardware;
use crate::nodes::views::NodeSummary;

pub const CONDITION: &str = "NodewellHealthy";
const PREFIX: &str = "nodewell.io/";
const ANNOTATION: &str = "nodewell.io/written";
const TAINT: &str = "nodewell.io/failing";
const MAX_LABEL_BYTES: usize = 63;

type Labels = BTreeMap<String, String>;

/// What matters of a Node.
pub struct ClusterNode {
    version: Option<String>,
    /// The labels that have our prefix.
    labels: Labels,
    taints: Vec<Taint>,
    written: Written,
    condition: Option<Condition>,
}

/// The annotation's JSON.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Written {
    labels: Labels,
    taint: bool,
}

#[derive(Debug, PartialEq)]
pub struct Condition {
    pub status: String,
    pub reason: String,
    pub message: String,
}

pub struct Plan {
    /// The most urgent first, and at most one of each kind for a node.
    pub changes: Vec<(String, Change)>,
    /// Failing nodes that the limit keeps from being tainted.
    pub spared: usize,
}

pub enum Change {
    /// A merge patch of labels and taints, which fails if the Node has changed meanwhile.
    LabelsAndTaints(Value),
    Condition {
        condition: Condition,
        is_transition: bool,
    },
}

impl From<Node> for ClusterNode {
    fn from(node: Node) -> Self {
        let mut labels = node.metadata.labels.unwrap_or_default();
        labels.retain(|key, _| key.starts_with(PREFIX));
        let written = node.metadata.annotations.unwrap_or_default().remove(ANNOTATION);
        let conditions = node.status.and_then(|status| status.conditions).unwrap_or_default();
        let condition = conditions.into_iter().find(|condition| condition.type_ == CONDITION);
        Self {
            version: node.metadata.resource_version,
            labels,
            taints: node.spec.and_then(|spec| spec.taints).unwrap_or_default(),
            written: written.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default(),
            condition: condition.map(|condition| Condition {
                status: condition.status,
                reason: condition.reason.unwrap_or_default(),
                message: condition.message.unwrap_or_default(),
            }),
        }
    }
}

/// `taint_percent` is the most of the fleet that may be tainted, or `None` if tainting is off.
pub fn plan(
    fleet: &[NodeSummary],
    cluster: &BTreeMap<String, ClusterNode>,
    taint_percent: Option<usize>,
) -> Plan {
    // A kubelet writes its host's name in lower case.
    let fleet: BTreeMap<_, _> = fleet.iter().map(|node| (node.name.to_lowercase(), node)).collect();
    let with_agents = cluster.keys().filter(|name| fleet.contains_key(*name)).count();
    let limit = with_agents * taint_percent.unwrap_or(0) / 100;
    // Taints that are about to go still count, since their removal may fail.
    let mut room =
        limit.saturating_sub(cluster.values().filter(|node| node.bears_our_taint()).count());
    let mut room_to_keep = limit;

    let (mut changes, mut spared) = (Vec::new(), 0);
    for (name, node) in cluster {
        let summary = fleet.get(name).copied();
        let is_failing =
            taint_percent.is_some() && summary.is_some_and(|node| node.last_grade == Grade::Fail);
        let is_online = summary.is_some_and(|node| node.state == State::Online);
        let mut granted = |room: &mut usize| {
            spared += usize::from(*room == 0);
            std::mem::replace(room, room.saturating_sub(1)) > 0
        };
        let taint = match (node.written.taint, node.has_taint_key()) {
            _ if !is_failing => false,
            _ if node.bears_our_taint() => granted(&mut room_to_keep),
            // A person took ours off or changed it. That stands until the node has recovered.
            (true, _) => true,
            (false, true) => false,
            (false, false) => is_online && granted(&mut room),
        };
        let labels = summary.map(|node| labels_of(&node.hardware)).unwrap_or_default();
        changes.extend(
            node.patch_for(&labels, taint)
                .map(|patch| (name.clone(), Change::LabelsAndTaints(patch))),
        );
        changes.extend(node.condition_for(summary).map(|change| (name.clone(), change)));
    }
    changes.sort_by_key(|(name, _)| fleet.get(name).is_none_or(|node| node.grade == Grade::Pass));
    Plan { changes, spared }
}

impl ClusterNode {
    fn has_taint_key(&self) -> bool {
        self.taints.iter().any(|taint| taint.key == TAINT)
    }

    fn bears_our_taint(&self) -> bool {
        self.written.taint && self.taints.contains(&our_taint())
    }

    fn patch_for(&self, wanted: &Labels, taint: bool) -> Option<Value> {
        let mut written = Written { taint, ..self.written.clone() };
        let mut labels = BTreeMap::new();
        for key in wanted.keys().chain(self.written.labels.keys()) {
            let (is, ours) = (self.labels.get(key), self.written.labels.get(key));
            if is == ours && is != wanted.get(key) {
                labels.insert(key, wanted.get(key));
                written.labels.remove(key);
                written.labels.extend(wanted.get(key).map(|value| (key.clone(), value.clone())));
            }
        }
        if written == self.written {
            return None;
        }
        let record = (written != Written::default()).then(|| json!(written).to_string());
        let mut patch = json!({ "metadata": {
            "resourceVersion": self.version, "labels": labels,
            "annotations": { ANNOTATION: record },
        }});
        if taint != self.written.taint {
            let others = self.taints.iter().filter(|taint| **taint != our_taint()).cloned();
            let taints: Vec<_> = others.chain(taint.then(our_taint)).collect();
            patch["spec"] = json!({ "taints": taints });
        }
        Some(patch)
    }

    fn condition_for(&self, summary: Option<&NodeSummary>) -> Option<Change> {
        let (status, reason, message) = match summary {
            None if self.condition.is_none() => return None,
            None => ("Unknown", "NoAgent", "No agent reports this node.".into()),
            Some(node) => match (node.state, node.grade) {
                _ if node.awaits_approval => {
                    ("Unknown", "AwaitsApproval", lost_advice(&node.name, true))
                }
                (State::Lost, _) => ("Unknown", "AgentLost", "The agent does not report.".into()),
                (State::Left, _) => ("Unknown", "AgentLeft", "The agent was stopped.".into()),
                (_, Grade::Pass) => ("True", "ChecksPass", "No check warns or fails.".into()),
                (_, Grade::Warn) => ("True", "ChecksWarn", problems_of(node)),
                (_, Grade::Fail) => ("False", "ChecksFail", problems_of(node)),
                (_, _) => ("Unknown", "NothingMeasured", "No check could be measured.".into()),
            },
        };
        let condition = Condition { status: status.into(), reason: reason.into(), message };
        let is_transition = self.condition.as_ref().is_none_or(|old| old.status != status);
        (self.condition.as_ref() != Some(&condition))
            .then_some(Change::Condition { condition, is_transition })
    }
}

impl Condition {
    pub fn is_good(&self) -> bool {
        self.reason == "ChecksPass"
    }
}

fn our_taint() -> Taint {
    Taint { key: TAINT.into(), effect: "NoSchedule".into(), ..Taint::default() }
}

/// Leaves out the summaries, whose numbers would cause a write at every sample.
fn problems_of(node: &NodeSummary) -> String {
    let problems = node.problems.iter();
    let named = problems
        .map(|check| format!("{}: {}", check.grade(), check_title(&check.id, &check.subject)));
    clipped(&named.collect::<Vec<_>>().join("; ")).replace(char::is_control, " ")
}

fn labels_of(hardware: &Hardware) -> Labels {
    let disks = |kind| hardware.disks.iter().filter(|disk| disk.kind == Some(kind)).count();
    let count = |count: usize| (count > 0).then(|| count.to_string());
    let gpu = hardware.gpus.first();
    let all = [
        ("cpu.model", Some(hardware.cpu_model.replace("(R)", "").replace("(TM)", ""))),
        ("cpu.threads", hardware.cpu_threads.map(|threads| threads.to_string())),
        ("memory.gib", hardware.memory_bytes.map(|bytes| (bytes >> 30).to_string())),
        ("gpu.count", count(hardware.gpus.len())),
        ("gpu.driver", gpu.map(|gpu| gpu.driver.clone())),
        ("gpu.model", gpu.map(|gpu| gpu.model.clone())),
        ("disk.nvme", count(disks(DiskKind::Nvme))),
        ("disk.ssd", count(disks(DiskKind::Ssd))),
        ("disk.hdd", count(disks(DiskKind::Hdd))),
    ];
    let label = |(key, value): (&str, Option<String>)| {
        Some((format!("{PREFIX}{key}"), label_value(&value?)?))
    };
    all.into_iter().filter_map(label).collect()
}

fn label_value(text: &str) -> Option<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '.' | '_'));
    let mut value = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    value.truncate(MAX_LABEL_BYTES);
    let value = value.trim_matches(|c: char| !c.is_ascii_alphanumeric());
    (!value.is_empty()).then(|| value.to_owned())
}
