//! A quick look at every node, for whoever places work on them.

use nodewell_proto::Check;

use crate::{Event, Fleet, Hardware, State};

/// Nothing in it is copied or decoded, since there may be thousands.
pub struct Glance<'a> {
    pub name: &'a str,
    pub state: State,
    /// The aggregator grades it itself.
    pub is_own_host: bool,
    /// The checks that warned or failed when it was last seen.
    pub problems: Vec<&'a Check>,
    pub hardware: Option<&'a Hardware>,
}

impl Fleet {
    /// The fleet is locked meanwhile.
    pub fn survey<T>(&self, mut read: impl FnMut(Glance<'_>) -> T) -> Vec<T> {
        let roster = self.roster();
        let listed = roster.nodes.iter().filter(|(_, node)| node.is_listed());
        let glances = listed.map(|(name, node)| Glance {
            name,
            state: node.presence.state,
            is_own_host: node.record.key.is_none() && node.link.is_some(),
            problems: node.problems().collect(),
            hardware: node.report.as_ref().map(|report| &report.hardware),
        });
        glances.map(&mut read).collect()
    }

    /// Adds a line to the node's events, if there is such a node.
    pub fn note(&self, node: &str, text: &str) {
        let mut roster = self.roster();
        if roster.nodes.contains_key(node) {
            roster.record(Event::note(node, text));
        }
    }
}
