//! The operator's settings for one repository's pulls.

use nodewell_git::Committer;
use nodewell_workflow::Workflow;
use serde::Deserialize;

#[derive(Clone, Debug)]
pub struct PullSettings {
    /// Which refs are pulls, where no forge says so.
    pub refs: Vec<RefPattern>,
    pub requires_approval: bool,
    /// The names of the other aggregators that watch the repository.
    pub peers: Vec<String>,
    pub has_queue: bool,
    pub merge: MergeStyle,
    pub batch_max: usize,
    /// The committer of the commits that the queue lands.
    pub committer: Committer,
}

/// What a pull becomes on its base.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MergeStyle {
    Squash,
    Commit,
}

/// A full ref name, with one `*` that stands for a pull's id.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct RefPattern(String);

impl Default for PullSettings {
    fn default() -> Self {
        let refs = ["refs/pull/*/head", "refs/merge-requests/*/head"];
        Self {
            refs: refs.map(|pattern| RefPattern(pattern.to_owned())).into(),
            requires_approval: true,
            peers: Vec::new(),
            has_queue: true,
            merge: MergeStyle::Squash,
            batch_max: 16,
            committer: Committer::default(),
        }
    }
}

impl PullSettings {
    pub fn style(&self) -> nodewell_forge::Style {
        let is_signed = self.committer.signing_key.is_some();
        nodewell_forge::Style { is_squashed: self.merge == MergeStyle::Squash, is_signed }
    }

    /// Names the aggregator that runs the workflow, as a phrase. `None` if that is `us`.
    pub(crate) fn other_runner(&self, workflow: &Workflow, us: &str) -> Option<String> {
        let runners = &workflow.runners;
        let Some(first) = runners.first() else {
            let is_ours = self.has_queue || self.peers.iter().all(|peer| peer == us);
            return (!is_ours).then(|| "the aggregator with the queue".to_owned());
        };
        let watches = |name: &&String| *name == us || self.peers.contains(name);
        let runner = runners.iter().find(watches).unwrap_or(first);
        (runner != us).then(|| format!("the aggregator {runner}"))
    }
}

impl RefPattern {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn id_in<'a>(&self, full_ref: &'a str) -> Option<&'a str> {
        let (before, after) = self.0.split_once('*')?;
        full_ref.strip_prefix(before)?.strip_suffix(after).filter(|id| !id.is_empty())
    }
}

impl TryFrom<String> for RefPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_odd = |c: char| c.is_whitespace() || c.is_control() || "?[\\:^~".contains(c);
        if text.starts_with("refs/") && text.matches('*').count() == 1 && !text.contains(is_odd) {
            Ok(Self(text))
        } else {
            Err("expected a full ref name with one `*` for the id, such as refs/pull/*/head".into())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_those_that_watch_exactly_one_takes_a_workflow() {
        let takers = |runners: &[&str]| {
            let mut workflow = Workflow::default();
            workflow.runners.extend(runners.iter().map(|name| name.to_string()));
            let takes = |(us, peer): &(&str, &str)| {
                let (peers, has_queue) = (vec![peer.to_string()], *us == "east");
                let settings = PullSettings { peers, has_queue, ..PullSettings::default() };
                settings.other_runner(&workflow, us).is_none()
            };
            let both = [("east", "west"), ("west", "east")];
            both.into_iter().filter(takes).map(|(us, _)| us).collect::<Vec<_>>()
        };
        assert_eq!(takers(&[]), ["east"]);
        assert_eq!(takers(&["west", "east"]), ["west"]);
        assert_eq!(takers(&["north", "east", "west"]), ["east"]);
        assert_eq!(takers(&["north"]), [""; 0]);
    }
}
