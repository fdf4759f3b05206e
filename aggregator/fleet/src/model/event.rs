//! What happened. This JSON is stored, served and sent to webhooks, so fields are only ever added.

use jiff::Timestamp;
use nodewell_base::alarm::AlarmId;
use nodewell_proto::{Check, Grade};
use serde::{Deserialize, Serialize};

use super::group::Labels;
use super::input::{clipped, now};
use super::part::Description;
use super::presence::State;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Event {
    #[cfg_attr(feature = "json-schema", schemars(with = "crate::schema::Time"))]
    pub at: Timestamp,
    /// Null for an event about the aggregator itself.
    pub node: Option<String>,
    #[serde(flatten)]
    pub kind: EventKind,
    pub summary: String,
    #[serde(default)]
    pub advice: String,
    /// A silence kept the event from raising an alert.
    #[serde(default)]
    pub silenced: bool,
    /// The node's groups at the time. Only an alert has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    /// The labels of those groups.
    #[serde(default, skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum EventKind {
    /// A check's grade changed. `from` is null for a new check, and `to` for one that is gone.
    Grade {
        check: String,
        subject: String,
        identity: String,
        from: Option<Grade>,
        to: Option<Grade>,
    },
    /// A node's state changed.
    State { from: State, to: State },
    /// An agent lost events. `dropped` is null if it could not count them.
    Gap { dropped: Option<u64> },
    /// An alarm of the aggregator began or ended.
    Alarm {
        // Not an `AlarmId`, since history may hold an alarm that this release does not know.
        name: String,
        firing: bool,
    },
    /// A silence ended, and what it covered is still wrong.
    Reminder {
        /// Absent, like `grade`, for a node that is still lost.
        #[serde(skip_serializing_if = "Option::is_none")]
        check: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        grade: Option<Grade>,
    },
    /// A drive, a GPU or a NIC came or went.
    Part { serial: String, change: PartChange },
    /// A workflow on a default branch, or on a schedule, went red or recovered.
    Workflow(WorkflowChange),
    /// An enrolment, or something that an operator did.
    Note,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct WorkflowChange {
    pub repo: String,
    pub workflow: String,
    pub branch: String,
    #[cfg_attr(feature = "json-schema", schemars(extend("enum" = ["push", "schedule"])))]
    pub event: String,
    pub sha: String,
    pub run: String,
    pub url: Option<String>,
    pub red: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, strum::Display)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PartChange {
    Fitted,
    Removed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema), schemars(rename = "Event"))]
pub struct StoredEvent {
    pub id: String,
    #[serde(flatten)]
    pub event: Event,
}

impl Event {
    pub(crate) fn new(node: Option<&str>, kind: EventKind, summary: &str) -> Self {
        Self {
            at: now(),
            node: node.map(str::to_owned),
            kind,
            summary: clipped(summary),
            advice: String::new(),
            silenced: false,
            groups: Vec::new(),
            labels: Labels::new(),
        }
    }

    pub(crate) fn note(node: &str, summary: &str) -> Self {
        Self::new(Some(node), EventKind::Note, summary)
    }

    pub(crate) fn part(node: &str, part: &Description, change: PartChange, at: Timestamp) -> Self {
        let kind = EventKind::Part { serial: part.serial.clone(), change };
        Self { at, ..Self::new(Some(node), kind, &part.in_words()) }
    }

    pub(crate) fn alarm(id: &AlarmId, firing: bool, summary: &str) -> Self {
        Self::new(None, EventKind::Alarm { name: id.to_string(), firing }, summary)
    }

    pub(crate) fn grade(node: &str, check: &Check, from: Option<Grade>) -> Self {
        let kind = EventKind::grade(check, from, Some(check.grade()));
        Self { advice: clipped(&check.advice), ..Self::new(Some(node), kind, &check.summary) }
    }

    pub(crate) fn gone(node: &str, check: &Check, summary: &str) -> Self {
        Self::new(Some(node), EventKind::grade(check, Some(check.grade()), None), summary)
    }

    /// Whether it begins, changes or ends something that a person should know of.
    pub fn is_alert(&self) -> bool {
        match &self.kind {
            EventKind::Grade { from, to, .. } => {
                from.iter().chain(to).any(|grade| grade.is_alarm())
            }
            EventKind::State { from, to } => [from, to].contains(&&State::Lost),
            EventKind::Alarm { .. } | EventKind::Reminder { .. } | EventKind::Workflow(_) => true,
            EventKind::Gap { .. } | EventKind::Part { .. } | EventKind::Note => false,
        }
    }

    /// What happened, in a few words and without the node or the summary.
    pub fn headline(&self) -> String {
        match &self.kind {
            EventKind::Grade { check, subject, from, to, .. } => {
                let (from, to) = (from.map_or("new", Grade::name), to.map_or("gone", Grade::name));
                format!("{}: {from} → {to}", check_title(check, subject))
            }
            EventKind::State { from, to } => format!("{from} → {to}"),
            EventKind::Gap { .. } => "gap".into(),
            EventKind::Alarm { name, firing: true } => format!("{name}: firing"),
            EventKind::Alarm { name, firing: false } => format!("{name}: resolved"),
            EventKind::Reminder { .. } => "reminder".into(),
            EventKind::Part { change, .. } => format!("part {change}"),
            EventKind::Workflow(WorkflowChange { workflow, branch, red, .. }) => {
                format!("{workflow} on {branch}: {}", if *red { "red" } else { "recovered" })
            }
            EventKind::Note => "note".into(),
        }
    }
}

impl EventKind {
    fn grade(check: &Check, from: Option<Grade>, to: Option<Grade>) -> Self {
        let [check, subject, identity] =
            [&check.id, &check.subject, &check.identity].map(|text| clipped(text));
        Self::Grade { check, subject, identity, from, to }
    }
}

/// How a check is named to a person: `disk.smart nvme0`.
pub fn check_title(id: &str, subject: &str) -> String {
    format!("{id} {subject}").trim_end().to_owned()
}

/// What to do about a node that does not report.
pub fn lost_advice(node: &str, awaits_approval: bool) -> String {
    match awaits_approval {
        true => format!(
            "It waits for approval of a new key. If you reinstalled it, \
             run `nodewell nodes approve {node}`."
        ),
        false => "Check the host, its network and its nodewell-agent service.".to_owned(),
    }
}
