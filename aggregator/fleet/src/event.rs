//! What happened. This JSON is stored, served and sent to webhooks, so fields are only ever added.

use jiff::Timestamp;
use nodewell_proto::{Check, Grade};
use serde::{Deserialize, Serialize};

use crate::State;

const LONGEST_TEXT: usize = 1_024;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub at: Timestamp,
    /// `None` for the aggregator itself.
    pub node: Option<String>,
    #[serde(flatten)]
    pub what: Happening,
    pub summary: String,
    #[serde(default)]
    pub advice: String,
    /// It would have raised an alert, but for a silence.
    #[serde(default)]
    pub silenced: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Happening {
    /// `from` is `None` for a check that is new, and `to` for one that is gone.
    Grade {
        check: String,
        subject: String,
        identity: String,
        from: Option<Grade>,
        to: Option<Grade>,
    },
    State {
        from: State,
        to: State,
    },
    /// `dropped` is `None` if the agent could not count them.
    Gap {
        dropped: Option<u64>,
    },
    /// About the aggregator itself.
    Alarm {
        name: String,
        firing: bool,
    },
    /// A silence ended, and what it covered is still wrong.
    Reminder,
    /// An enrolment, or something that an operator did.
    Note,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredEvent {
    pub id: String,
    #[serde(flatten)]
    pub event: Event,
}

impl Event {
    pub(crate) fn new(node: Option<&str>, what: Happening, summary: &str) -> Self {
        Self {
            at: now(),
            node: node.map(str::to_owned),
            what,
            summary: clipped(summary),
            advice: String::new(),
            silenced: false,
        }
    }

    pub(crate) fn note(node: &str, summary: &str) -> Self {
        Self::new(Some(node), Happening::Note, summary)
    }

    pub(crate) fn grade(node: &str, check: &Check, from: Option<Grade>) -> Self {
        let what = Happening::grade(check, from, Some(check.grade()));
        Self { advice: clipped(&check.advice), ..Self::new(Some(node), what, &check.summary) }
    }

    pub(crate) fn gone(node: &str, check: &Check, summary: &str) -> Self {
        Self::new(Some(node), Happening::grade(check, Some(check.grade()), None), summary)
    }

    /// Whether it begins, changes or ends something that a person should know of.
    pub fn is_alert(&self) -> bool {
        match &self.what {
            Happening::Grade { from, to, .. } => {
                from.iter().chain(to).any(|grade| grade.is_alarm())
            }
            Happening::State { from, to } => [from, to].contains(&&State::Lost),
            Happening::Alarm { .. } | Happening::Reminder => true,
            Happening::Gap { .. } | Happening::Note => false,
        }
    }

    /// What happened, in a few words and without the node or the summary.
    pub fn headline(&self) -> String {
        match &self.what {
            Happening::Grade { check, subject, from, to, .. } => {
                let (from, to) = (from.map_or("new", Grade::name), to.map_or("gone", Grade::name));
                format!("{}: {from} → {to}", check_title(check, subject))
            }
            Happening::State { from, to } => format!("{} → {}", from.name(), to.name()),
            Happening::Gap { .. } => "gap".into(),
            Happening::Alarm { name, firing: true } => format!("{name}: firing"),
            Happening::Alarm { name, firing: false } => format!("{name}: resolved"),
            Happening::Reminder => "reminder".into(),
            Happening::Note => "note".into(),
        }
    }
}

impl Happening {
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

/// To the millisecond, which is what the database keeps.
pub(crate) fn now() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now)
}

pub(crate) fn clipped(text: &str) -> String {
    text[..text.floor_char_boundary(LONGEST_TEXT)].to_owned()
}
