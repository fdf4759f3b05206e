//! A silence holds alerts back for a time, and changes no grade.

use jiff::{SignedDuration, Timestamp};
use nodewell_base::clock::Wait;
use nodewell_proto::Check;
use serde::{Deserialize, Serialize};

use super::event::{Event, EventKind};
use crate::pattern::Pattern;

/// Picks checks. With neither part it picks all.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct CheckFilter {
    /// A check's id, or the part before its dot.
    pub check: Option<Pattern>,
    /// A check's subject or identity.
    pub subject: Option<Pattern>,
}

/// Holds back the alerts of a node or a check for a time.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Silence {
    pub id: String,
    /// Null for every node.
    pub node: Option<Pattern>,
    #[serde(flatten)]
    pub filter: CheckFilter,
    pub reason: String,
    #[cfg_attr(feature = "json-schema", schemars(with = "crate::schema::Time"))]
    pub since: Timestamp,
    #[cfg_attr(feature = "json-schema", schemars(with = "crate::schema::Time"))]
    pub until: Timestamp,
    /// The silence lasts until its node is undrained, whatever `until` says.
    #[serde(default)]
    pub drain: bool,
}

impl CheckFilter {
    pub fn matches(&self, id: &str, subject: &str, identity: &str) -> bool {
        self.check.as_ref().is_none_or(|wanted| wanted.matches_check(id))
            && self.subject.as_ref().is_none_or(|it| it.matches(subject) || it.matches(identity))
    }

    pub(crate) fn picks(&self, check: &Check) -> bool {
        self.matches(&check.id, &check.subject, &check.identity)
    }

    pub(crate) fn picks_all(&self) -> bool {
        self.check.is_none() && self.subject.is_none()
    }
}

impl Silence {
    pub fn is_for(&self, node: &str) -> bool {
        self.node.as_ref().is_none_or(|silenced| silenced.matches(node))
    }

    pub(crate) fn is_drain_of(&self, node: &str) -> bool {
        self.drain && self.is_for(node)
    }

    /// Whether it covers this check of the node, or with `None` the node as a whole.
    pub fn covers(&self, node: &str, check: Option<&Check>) -> bool {
        self.is_for(node) && check.map_or(self.filter.picks_all(), |check| self.filter.picks(check))
    }

    pub(crate) fn hides(&self, event: &Event) -> bool {
        event.node.as_deref().is_some_and(|node| self.is_for(node))
            && match &event.kind {
                EventKind::Grade { check, subject, identity, .. } => {
                    self.filter.matches(check, subject, identity)
                }
                _ => self.filter.picks_all(),
            }
    }

    pub(crate) fn is_over(&self, now: Timestamp) -> bool {
        !self.drain && Wait { since: self.since, until: self.until }.is_over(now)
    }

    /// Keeps the time that is left when the clock is stepped.
    pub(crate) fn shift(&mut self, step: SignedDuration) {
        for time in [&mut self.since, &mut self.until] {
            *time = time.checked_add(step).unwrap_or(*time);
        }
    }

    /// What it covers, in words.
    pub fn target(&self) -> String {
        let CheckFilter { check, subject } = &self.filter;
        let [node, check, subject] =
            [&self.node, check, subject].map(|it| it.as_ref().map(Pattern::as_str));
        let parts = [node.or(Some("every node")), check, subject];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}
