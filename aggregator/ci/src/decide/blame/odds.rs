//! Whether a node's outcomes are worse than chance explains.
//!
//! Each outcome is weighed by how much likelier it is on a broken node than on a sound one, given
//! how often the same workflow fails on the other nodes. So a workflow that fails everywhere weighs
//! next to nothing. The weights are logarithms, and are added from the newest outcome backwards:
//! this is a cumulative sum (CUSUM) test.

use std::collections::{HashMap, HashSet};

use crate::model::node_record::{Outcome, Records, RunOutcome};

/// The share of otherwise passing work that a broken node is taken to fail.
const BROKEN: f64 = 0.8;
/// The lowest failure rate that is assumed of a workflow, so that one failure never decides.
const MIN_RATE: f64 = 0.05;
/// The threshold for a retry on another node: odds of 20 to 1. A mistake costs one attempt.
const DOUBT: f64 = 3.0;
/// The threshold for quarantine: odds of 160,000 to 1. A mistake costs a node.
const PROOF: f64 = 12.0;
const MIN_COMMITS: usize = 3;

struct Test {
    counts: fn(RunOutcome) -> bool,
    /// The failure rate that is assumed of a workflow before it has run elsewhere.
    prior: f64,
    threshold: f64,
    is_enough: fn(&[&Outcome]) -> bool,
}

/// The node's latest failures, if they are so many that the last one is worth trying elsewhere.
pub fn doubt<'a>(records: &'a Records, node: &str) -> Option<Streak<'a>> {
    let counts = |result| matches!(result, RunOutcome::Failed | RunOutcome::PassedElsewhere);
    Test { counts, prior: 0.1, threshold: DOUBT, is_enough: |_| true }.apply(records, node)
}

/// The failures that passed elsewhere, if they prove the node broken.
pub fn proof<'a>(records: &'a Records, node: &str) -> Option<Streak<'a>> {
    // Runs that all overlap may have hit one transient outage, such as a mirror's.
    let is_enough = |failures: &[&Outcome]| {
        let (starts, ends) =
            (failures.iter().map(|it| it.began), failures.iter().map(|it| it.ended));
        failures.len() >= MIN_COMMITS && starts.max() >= ends.min()
    };
    let counts = |result| result == RunOutcome::PassedElsewhere;
    Test { counts, prior: 0.5, threshold: PROOF, is_enough }.apply(records, node)
}

pub struct Streak<'a> {
    /// One failure for each commit, the newest first.
    pub(super) failures: Vec<&'a Outcome>,
    /// The number of the node's latest runs that the streak spans.
    pub among: usize,
}

impl Test {
    fn apply<'a>(&self, records: &'a Records, node: &str) -> Option<Streak<'a>> {
        let outcomes = || records.get(node).into_iter().flat_map(|it| it.outcomes.iter().rev());
        // Most failures are cleared here, without a look at the whole fleet.
        self.streak(outcomes(), |_| MIN_RATE)?;
        let works: HashSet<_> = outcomes().map(|outcome| outcome.work).collect();
        let mut tallies = HashMap::<u32, (f64, f64)>::new();
        let others = records.iter().filter(|(name, _)| *name != node);
        for outcome in others.flat_map(|(_, record)| &record.outcomes) {
            if works.contains(&outcome.work) {
                let (failed, all) = tallies.entry(outcome.work).or_default();
                *failed += f64::from(u8::from(outcome.result != RunOutcome::Passed));
                *all += 1.0;
            }
        }
        self.streak(outcomes(), |work| {
            let (failed, all) = tallies.get(&work).copied().unwrap_or_default();
            ((failed + 2.0 * self.prior) / (all + 2.0)).max(MIN_RATE)
        })
    }

    fn streak<'a>(
        &self,
        newest_first: impl Iterator<Item = &'a Outcome>,
        rate_elsewhere: impl Fn(u32) -> f64,
    ) -> Option<Streak<'a>> {
        let (mut weight, mut failures) = (0.0, Vec::<&Outcome>::new());
        for (among, outcome) in (1..).zip(newest_first) {
            if outcome.result == RunOutcome::Passed {
                weight += (1.0 - BROKEN).ln();
            } else if (self.counts)(outcome.result)
                && failures.iter().all(|newer| newer.commit != outcome.commit)
            {
                let sound = rate_elsewhere(outcome.work);
                weight += ((sound + (1.0 - sound) * BROKEN) / sound).ln();
                failures.push(outcome);
                if weight >= self.threshold && (self.is_enough)(&failures) {
                    return Some(Streak { failures, among });
                }
            }
        }
        None
    }
}
