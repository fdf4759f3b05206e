//! Which nodes are to run their proof now.

use jiff::Timestamp;
use nodewell_base::clock::Wait;

use super::survey::{Candidate, Restriction, Survey};
use super::world::World;
use crate::model::fitness::ProofOrder;

impl<'a> World<'a> {
    /// The nodes that owe a proof come first, and then those that have waited longest. A node in
    /// the list may still be busy.
    pub fn due_proofs(&self) -> Vec<(&'a str, &'a ProofOrder)> {
        if self.fitness.nodes.values().all(|node| node.proof.is_none()) {
            return Vec::new();
        }
        let is_over = |since, until| Wait { since, until }.is_over(self.now);
        let due = |node: &Candidate<'a>| {
            let order = node.fitness.filter(|_| node.is_present)?.proof.as_ref()?;
            let has_rested = order
                .last_failure_at
                .is_none_or(|at| is_over(at, at + self.policy.probation_after));
            let is_due = is_over(order.passed_at.unwrap_or(self.now), order.due_at)
                || self.awaits_proof_for_probation(node.name);
            (is_due && has_rested && !node.restrictions.iter().any(Restriction::is_the_operators))
                .then_some((node.name, order))
        };
        let mut due: Vec<_> = Survey::new(self).nodes.iter().filter_map(due).collect();
        due.sort_by_key(|(_, order)| (order.last_failure_at, !order.is_owed, order.due_at));
        due
    }

    /// Whether the node's probation is due, and it has not passed its proof since.
    pub fn awaits_proof_for_probation(&self, node: &str) -> bool {
        let turn = || self.records.get(node)?.quarantine_at(self.now)?.next_probation;
        let Some(order) = self.fitness.nodes.get(node).and_then(|it| it.proof.as_ref()) else {
            return false;
        };
        turn().is_some_and(|turn: Timestamp| turn <= self.now && order.passed_at < Some(turn))
    }
}
