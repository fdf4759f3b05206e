//! Which runs each node takes, and why.

use super::survey::{Candidate, Restriction, Survey};
use super::world::World;
use crate::model::node_record::Quarantine;

#[derive(Clone, Debug, Default)]
pub struct PlacementSummary {
    /// Only needs and the operator's own quarantines are applied. The rest shows what would happen.
    pub observe_only: bool,
    /// The nodes that have any restriction.
    pub nodes: Vec<Schedulability>,
    /// The rules that would bar too much of the fleet.
    pub overruled: Vec<String>,
    /// The nodes that runs have lately landed on, and that have no agent of their name.
    pub without_agent: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Schedulability {
    pub node: String,
    pub takes: AcceptedRuns,
    pub reasons: Vec<String>,
    pub quarantine: Option<Quarantine>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AcceptedRuns {
    All,
    /// Runs go there when no other node has room.
    Last,
    NoGpu,
    None,
    MonitorOnly,
}

impl World<'_> {
    pub fn placement_summary(&self) -> PlacementSummary {
        let survey = Survey::new(self);
        let restricted = survey.nodes.iter().filter(|node| !node.restrictions.is_empty());
        let unwatched = survey.present().filter(|it| it.fitness.is_none() && self.host.is_none());
        PlacementSummary {
            observe_only: self.policy.observe_only,
            nodes: restricted.map(|node| self.schedulability_in(&survey, node)).collect(),
            overruled: survey.overruled(),
            without_agent: unwatched.map(|node| node.name.to_owned()).collect(),
        }
    }

    /// `None` for a name that no agent has and no run has landed on.
    pub fn schedulability(&self, name: &str) -> Option<Schedulability> {
        let survey = Survey::new(self);
        if let Some(node) = survey.node(name) {
            return Some(self.schedulability_in(&survey, node));
        }
        let is_known = self.fitness.nodes.contains_key(name) || self.records.contains_key(name);
        is_known.then(|| Schedulability {
            node: name.to_owned(),
            takes: AcceptedRuns::MonitorOnly,
            reasons: Vec::new(),
            quarantine: self.quarantine(name),
        })
    }

    fn schedulability_in<'a>(&self, survey: &Survey<'a>, node: &Candidate<'a>) -> Schedulability {
        let takes = if survey.bars(node).next().is_some() {
            AcceptedRuns::None
        } else if node.restrictions.iter().any(Restriction::bars_gpu_runs) {
            AcceptedRuns::NoGpu
        } else if node.restrictions.iter().any(|it| !it.is_for_gpu_runs()) {
            AcceptedRuns::Last
        } else {
            AcceptedRuns::All
        };
        Schedulability {
            node: node.name.to_owned(),
            takes,
            reasons: node.restrictions.iter().map(Restriction::to_string).collect(),
            quarantine: self.quarantine(node.name),
        }
    }

    fn quarantine(&self, node: &str) -> Option<Quarantine> {
        self.records.get(node)?.quarantine_at(self.now).cloned()
    }
}
