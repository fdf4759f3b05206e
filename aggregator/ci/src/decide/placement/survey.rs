//! Lists the restrictions on each node, and overrules the rules that would bar too many nodes.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use super::policy::Scope;
use super::world::World;
use crate::model::fitness::{NodeFitness, Presence, Problem, Severity};
use crate::model::node_record::{NodeRecord, Quarantine, QuarantinedBy};

/// A node with no agent is taken to be there for this long after its last run.
const PRESUMED_PRESENT: Duration = Duration::from_hours(1);

pub struct Survey<'a> {
    /// The nodes that runs may go to, sorted by name.
    pub nodes: Vec<Candidate<'a>>,
    /// Each overruled rule, with the number of nodes that it would bar and the size of the fleet.
    overruled: Vec<(Rule<'a>, usize, usize)>,
}

pub struct Candidate<'a> {
    pub name: &'a str,
    pub fitness: Option<&'a NodeFitness>,
    /// The node is online or presumed to be, and so counts as part of the fleet.
    pub is_present: bool,
    pub restrictions: Vec<Restriction<'a>>,
}

#[derive(Clone, Copy)]
pub enum Restriction<'a> {
    Absent(Presence),
    /// A new key awaits approval. This only explains why the node is absent.
    Unapproved,
    Drained(&'a str),
    Unproven,
    Check(&'a Problem, Scope),
    Quarantined(&'a Quarantine),
}

/// A reason for barring nodes that could itself be wrong.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rule<'a> {
    Lost,
    Check(&'a str),
    Outcomes,
}

impl<'a> Survey<'a> {
    pub fn new(world: &World<'a>) -> Self {
        let World { fitness, records, policy, host, .. } = *world;
        let mut nodes: Vec<_> = match host {
            Some(host) => vec![Candidate::new(host, fitness.nodes.get(host), world)],
            None => {
                let with_agent = fitness.nodes.iter().map(|(name, node)| (name, Some(node)));
                let without = records.keys().filter(|name| !fitness.nodes.contains_key(*name));
                (with_agent.chain(without.map(|name| (name, None))))
                    .filter(|(name, _)| !policy.is_monitor_only(name))
                    .map(|(name, node)| Candidate::new(name, node, world))
                    .collect()
            }
        };
        nodes.sort_by_key(|node| node.name);
        let mut survey = Self { nodes, overruled: Vec::new() };
        survey.overrule_broad_rules(world);
        survey
    }

    /// Lost nodes take no runs, so they do not count as part of the fleet for any other rule.
    fn overrule_broad_rules(&mut self, world: &World<'_>) {
        let present = self.present().count();
        let mut counts = BTreeMap::<Rule, usize>::new();
        for node in self.nodes.iter().filter(|node| !node.restrictions.is_empty()) {
            let mut rules: Vec<_> =
                node.restrictions.iter().filter_map(Restriction::rule).collect();
            rules.sort();
            rules.dedup();
            for rule in rules.into_iter().filter(|rule| node.is_present || *rule == Rule::Lost) {
                *counts.entry(rule).or_default() += 1;
            }
        }
        let mut widest_first: Vec<_> = counts.into_iter().collect();
        widest_first.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let mut applied = Vec::new();
        for (rule, count) in widest_first {
            let fleet = if rule == Rule::Lost { present + count } else { present };
            if world.policy.is_too_many(count, fleet) {
                self.overruled.push((rule, count, fleet));
            } else if rule != Rule::Lost {
                applied.push((rule, count, fleet));
            }
        }
        // Rules that each stay within the limit may together bar every node.
        for rule in applied {
            let barred = self.present().filter(|node| self.bars(node).next().is_some()).count();
            if barred == present && world.policy.is_too_many(barred, present) {
                self.overruled.push(rule);
            }
        }
    }

    pub fn present(&self) -> impl Iterator<Item = &Candidate<'a>> {
        self.nodes.iter().filter(|node| node.is_present)
    }

    pub fn node(&self, name: &str) -> Option<&Candidate<'a>> {
        self.nodes.binary_search_by_key(&name, |node| node.name).ok().map(|at| &self.nodes[at])
    }

    /// The restrictions that keep every run off the node.
    pub fn bars<'s>(
        &'s self,
        node: &'s Candidate<'a>,
    ) -> impl Iterator<Item = &'s Restriction<'a>> {
        node.restrictions.iter().filter(|restriction| match restriction.rule() {
            Some(rule) => self.overruled.iter().all(|(overruled, ..)| *overruled != rule),
            None => restriction.is_the_operators() || matches!(restriction, Restriction::Unproven),
        })
    }

    /// A sentence for each rule that is not applied.
    pub fn overruled(&self) -> Vec<String> {
        let sentence = |(rule, count, fleet): &(Rule, usize, usize)| {
            let what = match rule {
                Rule::Lost => "being lost".to_owned(),
                Rule::Check(id) => format!("the check {id}"),
                Rule::Outcomes => "quarantine".to_owned(),
            };
            format!(
                "{what} would bar {count} of {fleet} nodes, which leaves too few, \
                 so runs still go there"
            )
        };
        self.overruled.iter().map(sentence).collect()
    }
}

impl<'a> Candidate<'a> {
    fn new(name: &'a str, fitness: Option<&'a NodeFitness>, world: &World<'a>) -> Self {
        let record = world.records.get(name);
        let quarantine = record.and_then(|record| record.quarantine_at(world.now));
        let mut restrictions: Vec<_> =
            quarantine.map(Restriction::Quarantined).into_iter().collect();
        let Some(node) = fitness else {
            let has_run = record.and_then(NodeRecord::last_run);
            let is_present = world.host.is_some()
                || quarantine.is_some()
                || has_run.is_some_and(|at| world.now < at + PRESUMED_PRESENT);
            return Self { name, fitness, is_present, restrictions };
        };
        // The aggregator's own host is there whatever its agent says.
        let is_online = node.state == Presence::Online || world.host.is_some();
        restrictions.extend(node.drain.as_deref().map(Restriction::Drained));
        // A drained node's faults may come from its repair, so they do not count towards overruling
        // a rule.
        let is_in_service = node.drain.is_none();
        if !is_online && is_in_service {
            restrictions.push(Restriction::Absent(node.state));
        }
        restrictions.extend(node.awaits_approval.then_some(Restriction::Unapproved));
        for problem in node.problems.iter().filter(|_| is_in_service) {
            match world.policy.scope(problem) {
                Scope::None => {}
                scope => restrictions.push(Restriction::Check(problem, scope)),
            }
        }
        // The aggregator's host is seldom in the cluster, so it counts only once a run has landed
        // there.
        let is_outside = world.host.is_none()
            && world.fitness.own_host.as_deref() == Some(name)
            && record.and_then(NodeRecord::last_run).is_none();
        let owes_proof = node.proof.as_ref().is_some_and(|proof| proof.is_owed);
        restrictions
            .extend((owes_proof && is_in_service && !is_outside).then_some(Restriction::Unproven));
        Self { name, fitness, is_present: is_online && !is_outside, restrictions }
    }
}

impl<'a> Restriction<'a> {
    fn rule(&self) -> Option<Rule<'a>> {
        match *self {
            Self::Absent(Presence::Lost) => Some(Rule::Lost),
            Self::Check(problem, Scope::All) if problem.grade == Severity::Fail => {
                Some(Rule::Check(&problem.check))
            }
            Self::Quarantined(_) if !self.is_the_operators() => Some(Rule::Outcomes),
            _ => None,
        }
    }

    /// A drain or a quarantine by hand always holds, however much of the fleet it bars.
    pub fn is_the_operators(&self) -> bool {
        matches!(self, Self::Drained(_))
            || matches!(self, Self::Quarantined(it) if it.by == QuarantinedBy::Operator)
    }

    pub fn is_for_gpu_runs(&self) -> bool {
        matches!(self, Self::Check(_, Scope::Gpu))
    }

    pub fn bars_gpu_runs(&self) -> bool {
        matches!(self, Self::Check(problem, Scope::Gpu) if problem.grade == Severity::Fail)
    }
}

impl fmt::Display for Restriction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent(Presence::Left) => f.write_str("its agent has left"),
            Self::Absent(_) => f.write_str("it is lost"),
            Self::Unapproved => f.write_str("a new key waits for `nodewell nodes approve`"),
            Self::Unproven => f.write_str("it has yet to pass its proof"),
            Self::Drained(reason) => write!(f, "it is drained ({reason})"),
            Self::Check(problem, _) => problem.fmt(f),
            Self::Quarantined(it) if it.reason.is_empty() => f.write_str("it is quarantined"),
            Self::Quarantined(it) => write!(f, "it is quarantined ({})", it.reason),
        }
    }
}
