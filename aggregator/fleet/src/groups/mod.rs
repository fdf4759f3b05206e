//! Groups: who is in them, and handing their files to the agents.

mod load;

use serde::{Deserialize, Serialize};

pub use self::load::load;
use crate::model::group::{Group, Labels, Membership, PolicyState};
use crate::model::node::Command;
use crate::model::proof::ProofRecord;
use crate::state::handle::Fleet;
use crate::state::registry::Registry;

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema), schemars(rename = "Group"))]
pub struct GroupSummary {
    pub name: String,
    pub patterns: Vec<String>,
    pub labels: Labels,
    /// The digest of the group's policy.
    pub policy: Option<String>,
    /// The digest of the group's profile.
    pub expect: Option<String>,
    /// How many nodes are in the group.
    pub nodes: usize,
    /// The nodes that should have one of the group's files, and do not.
    pub behind: Vec<Behind>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Behind {
    pub node: String,
    pub state: PolicyState,
    pub reason: String,
}

impl Fleet {
    /// In the order of the config file.
    pub fn groups(&self) -> Vec<GroupSummary> {
        let registry = self.registry();
        let mut all: Vec<_> = registry.groups.iter().map(summary).collect();
        for (name, node) in registry.nodes.iter().filter(|(_, node)| node.is_listed()) {
            let (membership, policy) = (&node.membership, node.policy());
            for group in all.iter_mut().filter(|group| membership.groups.contains(&group.name)) {
                group.nodes += 1;
                let gives_a_file =
                    membership.versions().iter().flatten().any(|it| it.group == group.name);
                if gives_a_file && policy.state != PolicyState::InForce {
                    let reason = policy.shortfall().unwrap_or_default().to_owned();
                    group.behind.push(Behind { node: name.clone(), state: policy.state, reason });
                }
            }
        }
        all
    }
}

fn summary(group: &Group) -> GroupSummary {
    GroupSummary {
        name: group.name.clone(),
        patterns: group.nodes.iter().map(|glob| glob.as_str().to_owned()).collect(),
        labels: group.labels.clone(),
        policy: group.policy.as_ref().map(|file| file.digest.clone()),
        expect: group.expect.as_ref().map(|file| file.digest.clone()),
        nodes: 0,
        behind: Vec::new(),
    }
}

impl Registry {
    /// Sends new files to each agent that is connected. The others get them with their welcome.
    pub fn set_groups(&mut self, groups: Vec<Group>) {
        let (mut changed, mut unasked) = (Vec::new(), Vec::new());
        for (name, node) in &mut self.nodes {
            let old = std::mem::replace(&mut node.membership, Membership::of(name, &groups));
            if let Some(link) =
                node.link.as_ref().filter(|_| old.versions() != node.membership.versions())
            {
                link.send(Command::SendGroupFiles);
                changed.push(name.clone());
            }
            if node.membership.proof.is_none() && node.record.proof != ProofRecord::default() {
                unasked.push(name.clone());
            }
        }
        self.groups = groups;
        for name in unasked {
            self.edit_proof(&name, "no group asks for it", |proof| *proof = ProofRecord::default());
        }
        changed.iter().for_each(|name| self.warn_if_too_old(name));
    }
}
