//! Silences: they hold alerts back for a time, and change no grade.

use std::time::Duration;

use jiff::Timestamp;
use nodewell_proto::Check;
use serde::{Deserialize, Serialize};

use crate::event::{self, check_title};
use crate::node::Node;
use crate::roster::Roster;
use crate::{Error, Event, Fleet, Happening, Result, State, keys, settings};

const MOST_SILENCES: usize = 1_000;
const OUTLIER_CHECKS: [&str; 5] =
    ["fleet.kernel", "fleet.driver", "fleet.firmware", "fleet.temperature", "fleet.wear"];

/// Picks checks. With neither part it picks all.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CheckFilter {
    /// A check's id, or the part before its dot.
    pub check: Option<String>,
    /// A subject or an identity.
    pub subject: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Silence {
    pub id: String,
    /// `None` for every node.
    pub node: Option<String>,
    #[serde(flatten)]
    pub filter: CheckFilter,
    pub reason: String,
    pub since: Timestamp,
    pub until: Timestamp,
}

impl CheckFilter {
    pub fn matches(&self, id: &str, subject: &str, identity: &str) -> bool {
        let family = id.split('.').next().unwrap_or(id);
        self.check.as_deref().is_none_or(|wanted| [id, family].contains(&wanted))
            && self.subject.as_deref().is_none_or(|wanted| [subject, identity].contains(&wanted))
    }

    pub(crate) fn picks(&self, check: &Check) -> bool {
        self.matches(&check.id, &check.subject, &check.identity)
    }

    fn picks_all(&self) -> bool {
        self.check.is_none() && self.subject.is_none()
    }
}

impl Silence {
    pub fn is_for(&self, node: &str) -> bool {
        self.node.as_deref().is_none_or(|silenced| silenced == node)
    }

    /// Whether it covers this check of the node, or with `None` the node as a whole.
    pub fn covers(&self, node: &str, check: Option<&Check>) -> bool {
        self.is_for(node) && check.map_or(self.filter.picks_all(), |check| self.filter.picks(check))
    }

    /// What it covers, in words.
    pub fn target(&self) -> String {
        let CheckFilter { check, subject } = &self.filter;
        let node = self.node.as_deref().unwrap_or("every node");
        let parts = [Some(node), check.as_deref(), subject.as_deref()];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

impl Fleet {
    pub fn silences(&self) -> Vec<Silence> {
        self.roster().ledger.silences.clone()
    }

    pub async fn silence(
        &self,
        node: Option<String>,
        filter: CheckFilter,
        duration: Duration,
        reason: &str,
    ) -> Result<Silence> {
        let (since, until) = (event::now(), settings::end_of(duration)?);
        let silence = Silence {
            id: keys::random_hex(4),
            node,
            filter,
            reason: required(reason)?,
            since,
            until,
        };
        self.commit(|roster| {
            roster.check_target(&silence)?;
            if let Some(node) = &silence.node {
                let summary = format!("silenced {} until {until:.0}: {reason}", silence.target());
                roster.record(Event::note(node, &summary));
            }
            roster.edit_ledger().silences.push(silence.clone());
            Ok(silence)
        })
        .await
    }

    pub async fn end_silence(&self, id: &str) -> Result<()> {
        self.commit(|roster| match roster.end_silences(|silence| silence.id == id) {
            0 => Err(Error::NotFound(format!("there is no silence {id:?}"))),
            _ => Ok(()),
        })
        .await
    }
}

impl Roster {
    pub fn is_silenced(&self, event: &Event) -> bool {
        let Some(node) = &event.node else { return false };
        let mut silences = self.ledger.silences.iter().filter(|silence| silence.is_for(node));
        match &event.what {
            Happening::Grade { check, subject, identity, .. } => {
                silences.any(|silence| silence.filter.matches(check, subject, identity))
            }
            _ => silences.any(|silence| silence.filter.picks_all()),
        }
    }

    /// Ends the chosen silences, with a reminder of each fault that they hid. Returns their number.
    pub fn end_silences(&mut self, is_chosen: impl Fn(&Silence) -> bool) -> usize {
        let ended: Vec<_> =
            self.ledger.silences.extract_if(.., |silence| is_chosen(silence)).collect();
        if ended.is_empty() {
            return 0;
        }
        self.unsaved.ledger = true;
        let mut reminders = Vec::new();
        for (name, node) in self.nodes.iter().filter(|(_, node)| node.is_listed()) {
            let is_uncovered = |check: Option<&Check>| {
                let covers = |silence: &Silence| silence.covers(name, check);
                ended.iter().any(covers) && !self.ledger.silences.iter().any(covers)
            };
            let mut remind = |summary: &str, advice: &str| {
                let event = Event::new(Some(name), Happening::Reminder, summary);
                reminders.push(Event { advice: event::clipped(advice), ..event });
            };
            if node.presence.state == State::Lost && is_uncovered(None) {
                remind("still lost", crate::alerts::LOST_ADVICE);
            }
            // Of a lost node too: it comes back with the same grades, and so with no event for them.
            for check in node.problems().filter(|check| is_uncovered(Some(check))) {
                let (title, grade) = (check_title(&check.id, &check.subject), check.grade());
                remind(&format!("{title} is still {grade}: {}", check.summary), &check.advice);
            }
        }
        reminders.into_iter().for_each(|reminder| self.record(reminder));
        ended.len()
    }

    /// A silence with a typo in it would silence nothing, and nobody would be told.
    fn check_target(&self, silence: &Silence) -> Result<()> {
        if self.ledger.silences.len() >= MOST_SILENCES {
            return Err(Error::Conflict(format!("there are already {MOST_SILENCES} silences")));
        }
        // An outlier's check exists only while it warns, and planned work is silenced before that.
        let is_for_outliers = OUTLIER_CHECKS.iter().any(|id| silence.filter.matches(id, "", ""));
        let has_target = |node: &Node| {
            is_for_outliers || node.checks().iter().any(|check| silence.filter.picks(check))
        };
        let is_known = match &silence.node {
            Some(name) => {
                let node = self.node(name)?;
                silence.filter.picks_all() || has_target(node)
            }
            None if silence.filter.picks_all() => {
                return Err(Error::Invalid("name a node, a check or both".into()));
            }
            None => self.nodes.values().any(has_target),
        };
        let missing = || Error::NotFound(format!("no check matches {}", silence.target()));
        is_known.then_some(()).ok_or_else(missing)
    }
}

pub fn required(reason: &str) -> Result<String> {
    match reason.trim() {
        "" => Err(Error::Invalid("give a reason".into())),
        reason => Ok(event::clipped(reason)),
    }
}
