//! Groups of nodes, and what a node gets from those that it is in.

use std::collections::BTreeMap;
use std::sync::Arc;

use nodewell_base::glob::Glob;
use nodewell_proto::{GroupFile, GroupFiles, PolicyStatus};
use serde::{Deserialize, Serialize};

use crate::settings::ProofSettings;

pub type Labels = BTreeMap<String, String>;

/// A `[[group]]`, with its files read.
pub struct Group {
    pub name: String,
    pub nodes: Vec<Glob>,
    pub policy: Option<Arc<GroupFile>>,
    pub expect: Option<Arc<GroupFile>>,
    pub proof: Option<Arc<ProofSettings>>,
    pub labels: Labels,
}

/// Each file, proof and label comes from the first of the node's groups that has it.
#[derive(Default)]
pub struct Membership {
    pub groups: Vec<String>,
    pub labels: Labels,
    pub policy: Option<Arc<GroupFile>>,
    pub expect: Option<Arc<GroupFile>>,
    pub proof: Option<Arc<ProofSettings>>,
}

/// What a node's checks are graded by, as its agent last said.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct PolicySummary {
    pub state: PolicyState,
    /// The group's policy that is in force.
    pub policy: Option<FileVersion>,
    /// The group's profile that is in force.
    pub expect: Option<FileVersion>,
    pub own_policy: bool,
    pub own_expect: bool,
    /// The keys of the group's policy to which the node's own gives another value.
    pub overridden: Vec<String>,
    /// Why a file is not in force.
    pub problem: Option<String>,
}

/// Whether a node has what its groups give it now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PolicyState {
    #[default]
    InForce,
    /// The node's agent has not reported since the files changed.
    Pending,
    Refused,
    /// The node's agent is too old to take a group's files.
    Unsupported,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct FileVersion {
    pub group: String,
    /// The start of the text's SHA-256.
    pub digest: String,
}

impl Membership {
    pub fn of(node: &str, all: &[Group]) -> Self {
        let mut found = Self::default();
        for group in all.iter().filter(|group| group.nodes.iter().any(|glob| glob.is_match(node))) {
            found.groups.push(group.name.clone());
            found.policy = found.policy.or_else(|| group.policy.clone());
            found.expect = found.expect.or_else(|| group.expect.clone());
            found.proof = found.proof.or_else(|| group.proof.clone());
            for (name, value) in &group.labels {
                found.labels.entry(name.clone()).or_insert_with(|| value.clone());
            }
        }
        found
    }

    pub fn files(&self) -> GroupFiles {
        GroupFiles {
            policy: self.policy.as_deref().cloned(),
            expect: self.expect.as_deref().cloned(),
        }
    }

    pub fn versions(&self) -> [Option<FileVersion>; 2] {
        [&self.policy, &self.expect].map(|file| file.as_deref().map(FileVersion::of))
    }
}

impl FileVersion {
    pub(crate) fn of(file: &GroupFile) -> Self {
        Self { group: file.group.clone(), digest: file.digest.clone() }
    }
}

impl PolicySummary {
    /// `too_old` is the version of an agent that takes no group's files.
    pub(crate) fn of(status: &PolicyStatus, wanted: &Membership, too_old: Option<&str>) -> Self {
        let files = status.group_files.as_ref();
        let policy = files.and_then(|files| files.policy.as_ref()).map(FileVersion::of);
        let expect = files.and_then(|files| files.expect.as_ref()).map(FileVersion::of);
        let is_current = wanted.versions().iter().eq([&policy, &expect]);
        let (state, problem) = match too_old {
            _ if is_current => (PolicyState::InForce, None),
            Some(version) => {
                let problem = format!("its agent, {version}, is too old to take a group's files");
                (PolicyState::Unsupported, Some(problem))
            }
            None if status.refusal.is_empty() => (PolicyState::Pending, None),
            None => (PolicyState::Refused, Some(format!("its agent refused {}", status.refusal))),
        };
        let own_error = (!status.own_error.is_empty())
            .then(|| format!("its agent kept its old files: {}", status.own_error));
        Self {
            state,
            policy,
            expect,
            own_policy: status.own_policy,
            own_expect: status.own_expect,
            overridden: status.overridden.clone(),
            problem: problem.or(own_error),
        }
    }

    /// What is in force, such as "the policy of gpu (3f2a91c04b7e) and its own profile".
    pub fn in_words(&self) -> String {
        let of_group = |what, FileVersion { group, digest }: &FileVersion| {
            format!("the {what} of {group} ({digest})")
        };
        let policy = match (&self.policy, self.own_policy, &self.overridden[..]) {
            (None, false, _) => "the default policy".to_owned(),
            (None, true, _) => "its own policy".to_owned(),
            (Some(file), false, _) => of_group("policy", file),
            (Some(file), true, []) => format!("its own policy over {}", of_group("policy", file)),
            (Some(file), true, keys) => {
                format!("{}, with its own {}", of_group("policy", file), keys.join(", "))
            }
        };
        match &self.expect {
            _ if self.own_expect => format!("{policy}, and its own profile"),
            Some(file) => format!("{policy}, and {}", of_group("profile", file)),
            None => policy,
        }
    }

    /// Why the files in force are not those that the operator asked for.
    pub fn shortfall(&self) -> Option<&str> {
        let pending = (self.state == PolicyState::Pending)
            .then_some("its groups' files have yet to reach it");
        self.problem.as_deref().or(pending)
    }
}
