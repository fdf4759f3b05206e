//! When a workflow runs: `on`.

use jiff::Timestamp;

use crate::patterns::{PathPatterns, RefPatterns};
use crate::schedule::Schedule;

static ANY_BRANCH: Trigger = Trigger { refs: None, paths: None };

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Serialize,
    serde::Deserialize,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Event {
    Push,
    Pull,
    /// Pulls that the merge queue has put on their base.
    Batch,
    Asked,
    /// A tick, on the default branch.
    Schedule,
}

impl Event {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug)]
pub struct Triggers {
    pub(crate) push: Option<Trigger>,
    pub(crate) pull: Option<Trigger>,
    pub(crate) asked: Option<Trigger>,
    pub schedules: Vec<Schedule>,
}

#[derive(Clone, Debug, Default)]
pub struct Trigger {
    /// `None` matches every branch and no tag.
    pub(crate) refs: Option<RefPatterns>,
    pub paths: Option<PathPatterns>,
}

impl Default for Triggers {
    fn default() -> Self {
        Self { push: Some(Trigger::default()), pull: Some(Trigger::default()), ..Self::NEVER }
    }
}

impl Triggers {
    pub(crate) const NEVER: Self =
        Self { push: None, pull: None, asked: None, schedules: Vec::new() };

    /// The first tick of any schedule that is later than this.
    pub fn next_tick(&self, after: Timestamp) -> Option<Timestamp> {
        self.schedules.iter().filter_map(|schedule| schedule.next_tick(after)).min()
    }

    /// The trigger that this event on this ref sets off. A pull or a batch goes by its base.
    pub fn find(&self, event: Event, full_ref: &str) -> Option<&Trigger> {
        let trigger = match event {
            Event::Push => self.push.as_ref(),
            Event::Pull | Event::Batch => self.pull.as_ref(),
            Event::Asked => self.asked.as_ref(),
            Event::Schedule => self.schedules.first().map(|_| &ANY_BRANCH),
        };
        trigger.filter(|trigger| match &trigger.refs {
            Some(refs) => refs.matches(full_ref),
            None => full_ref.starts_with("refs/heads/"),
        })
    }
}

impl Trigger {
    /// Whether the changed paths trigger a run. An unknown diff does.
    pub fn wants(&self, changed_paths: Option<&[String]>) -> bool {
        self.paths
            .as_ref()
            .zip(changed_paths)
            .is_none_or(|(paths, changed)| paths.match_any(changed))
    }
}
