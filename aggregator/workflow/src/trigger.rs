//! When a workflow runs: `on`.

use crate::patterns::{PathPatterns, RefPatterns};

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
}

#[derive(Clone, Debug, Default)]
pub struct Trigger {
    /// Without them, every branch and no tag.
    pub(crate) refs: Option<RefPatterns>,
    pub paths: Option<PathPatterns>,
}

impl Default for Triggers {
    fn default() -> Self {
        Self { push: Some(Trigger::default()), pull: Some(Trigger::default()), asked: None }
    }
}

impl Triggers {
    /// The trigger that this event on this ref sets off. A pull or a batch goes by its base.
    pub fn find(&self, event: Event, full_ref: &str) -> Option<&Trigger> {
        let trigger = match event {
            Event::Push => &self.push,
            Event::Pull | Event::Batch => &self.pull,
            Event::Asked => &self.asked,
        };
        trigger.as_ref().filter(|trigger| match &trigger.refs {
            Some(refs) => refs.matches(full_ref),
            None => full_ref.starts_with("refs/heads/"),
        })
    }
}

impl Trigger {
    /// An unknown diff means run.
    pub fn wants(&self, changed_paths: Option<&[String]>) -> bool {
        self.paths
            .as_ref()
            .zip(changed_paths)
            .is_none_or(|(paths, changed)| paths.match_any(changed))
    }
}
