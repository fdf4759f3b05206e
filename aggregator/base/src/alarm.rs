//! Alarms: what is wrong with the aggregator itself.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

/// A longer message is cut.
const MAX_MESSAGE_BYTES: usize = 2000;

/// The names are public: they are in the API, in metrics and in alerts.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumString,
)]
pub enum AlarmKind {
    #[strum(serialize = "fleet.database")]
    FleetDatabase,
    #[strum(serialize = "fleet.kubernetes")]
    Kubernetes,
    #[strum(serialize = "fleet.taint_limit")]
    TaintLimit,
    /// The subject is a webhook.
    #[strum(serialize = "fleet.webhook")]
    Webhook,
    #[strum(serialize = "runs.cluster_token")]
    ClusterToken,
    #[strum(serialize = "runs.database")]
    RunsDatabase,
    /// The subject is a repository whose `HEAD` names no branch.
    #[strum(serialize = "runs.default_branch")]
    DefaultBranch,
    #[strum(serialize = "runs.disk")]
    Disk,
    #[strum(serialize = "runs.executor")]
    Executor,
    /// The subject is a repository.
    #[strum(serialize = "runs.outbox")]
    Outbox,
    #[strum(serialize = "runs.placement")]
    Placement,
    /// The subject is a workflow that nodes must pass, and that cannot be run.
    #[strum(serialize = "runs.proof")]
    Proof,
    /// The subject is a node.
    #[strum(serialize = "runs.quarantine")]
    Quarantine,
    /// The subject is a repository.
    #[strum(serialize = "runs.queue")]
    Queue,
    /// The subject is a repository.
    #[strum(serialize = "runs.repo")]
    Repo,
    /// Work is on hold until someone runs `nodewell resume`.
    #[strum(serialize = "runs.restored")]
    Restored,
    #[strum(serialize = "runs.secrets")]
    Secrets,
    #[strum(serialize = "runs.store")]
    Store,
    /// A reload was refused.
    #[strum(serialize = "settings")]
    Settings,
}

/// Written as `runs.disk`, or with a subject as `runs.repo:acme/app`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct AlarmId {
    pub kind: AlarmKind,
    pub subject: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alarm {
    #[serde(rename = "name")]
    pub id: AlarmId,
    #[serde(rename = "summary")]
    pub message: String,
    pub since: Timestamp,
    /// False for one that an earlier process raised, until this one raises it too.
    #[serde(skip)]
    pub is_confirmed: bool,
}

/// The alarms that are raised. Clones share them. Each is logged when it comes and when it goes.
#[derive(Clone, Default)]
pub struct Alarms(watch::Sender<BTreeMap<AlarmId, Alarm>>);

impl AlarmKind {
    pub fn of(self, subject: impl fmt::Display) -> AlarmId {
        AlarmId { kind: self, subject: Some(subject.to_string()) }
    }
}

impl Alarms {
    /// While an alarm is raised, a new message replaces the old one and alerts nobody.
    pub fn raise(&self, id: impl Into<AlarmId>, message: impl fmt::Display) {
        let (id, mut message) = (id.into(), message.to_string());
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        let mut is_news = false;
        self.0.send_if_modified(|alarms| {
            let since = alarms.get(&id).map_or_else(whole_seconds_now, |old| old.since);
            let alarm =
                Alarm { id: id.clone(), message: message.clone(), since, is_confirmed: true };
            is_news = alarms.insert(id.clone(), alarm.clone()) != Some(alarm);
            is_news
        });
        if is_news {
            tracing::warn!(alarm = %id, "{message}");
        }
    }

    pub fn clear(&self, id: impl Into<AlarmId>) {
        let id = id.into();
        if self.0.send_if_modified(|alarms| alarms.remove(&id).is_some()) {
            tracing::info!(alarm = %id, "the alarm is resolved");
        }
    }

    /// Raises the alarm with `Some`, and clears it with `None`.
    pub fn set(&self, id: impl Into<AlarmId>, message: Option<impl fmt::Display>) {
        match message {
            Some(message) => self.raise(id, message),
            None => self.clear(id),
        }
    }

    pub fn clear_if(&self, is_over: impl Fn(&Alarm) -> bool) {
        self.list().into_iter().filter(is_over).for_each(|alarm| self.clear(alarm.id));
    }

    pub fn is_raised(&self, id: impl Into<AlarmId>) -> bool {
        self.0.borrow().contains_key(&id.into())
    }

    /// Gives the alarms, oldest first.
    pub fn list(&self) -> Vec<Alarm> {
        let mut alarms: Vec<_> = self.0.borrow().values().cloned().collect();
        alarms.sort_by_key(|alarm| alarm.since);
        alarms
    }

    /// Takes the alarms that an earlier process stored.
    pub fn restore(&self, stored: impl IntoIterator<Item = Alarm>) {
        self.0.send_modify(|alarms| {
            for alarm in stored {
                let since = alarm.since;
                alarms.entry(alarm.id.clone()).or_insert(alarm).since = since;
            }
        });
    }

    pub fn subscribe(&self) -> watch::Receiver<BTreeMap<AlarmId, Alarm>> {
        self.0.subscribe()
    }
}

fn whole_seconds_now() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default()
}

impl From<AlarmKind> for AlarmId {
    fn from(kind: AlarmKind) -> Self {
        Self { kind, subject: None }
    }
}

impl fmt::Display for AlarmId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.subject {
            Some(subject) => write!(out, "{}:{subject}", self.kind),
            None => write!(out, "{}", self.kind),
        }
    }
}

impl From<AlarmId> for String {
    fn from(id: AlarmId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for AlarmId {
    type Error = strum::ParseError;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        match name.split_once(':') {
            Some((kind, subject)) => Ok(AlarmKind::from_str(kind)?.of(subject)),
            None => AlarmKind::from_str(&name).map(Self::from),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_alarm_keeps_its_json_and_its_start() {
        let json =
            r#"{"name":"runs.repo:host:a/b","summary":"gone","since":"2026-01-01T00:00:00Z"}"#;
        let alarms = Alarms::default();
        alarms.restore([serde_json::from_str(json).unwrap()]);
        assert!(!alarms.list()[0].is_confirmed);

        alarms.raise(AlarmKind::Repo.of("host:a/b"), "gone");
        alarms.raise(AlarmKind::Disk, "full");
        alarms.clear_if(|alarm| !alarm.is_confirmed || alarm.id.kind == AlarmKind::Disk);
        assert_eq!(serde_json::to_string(&alarms.list()).unwrap(), format!("[{json}]"));
    }

    #[test]
    fn only_a_change_wakes_subscribers() {
        let alarms = Alarms::default();
        alarms.raise(AlarmKind::Disk, "full");
        let changes = alarms.subscribe();
        alarms.raise(AlarmKind::Disk, "full");
        alarms.clear(AlarmKind::Executor);
        assert!(!changes.has_changed().unwrap());
        alarms.set(AlarmKind::Disk, None::<&str>);
        assert!(changes.has_changed().unwrap() && !alarms.is_raised(AlarmKind::Disk));
    }
}
