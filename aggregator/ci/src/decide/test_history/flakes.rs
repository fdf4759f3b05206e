//! The failures that no change of the code explains.

use std::collections::{HashMap, HashSet};

use super::history::{self, AttemptContext, Outcome, TestedAttempt};
use crate::model::ids::RefName;
use crate::model::test_results::TestId;

/// Only the tests that failed most often are looked at.
const MAX_CANDIDATES: usize = 200;

pub struct Flakes<'a> {
    /// The failures on a commit on which the test also passed.
    pub proven: Vec<&'a AttemptContext>,
    /// The failures on the trunk between two passes. A quick fix looks the same.
    pub lone: Vec<&'a AttemptContext>,
    pub attempts: usize,
}

impl<'a> Flakes<'a> {
    pub(super) fn among(outcomes: &[Outcome<'a>], trunk: Option<&RefName>) -> Self {
        let passes = outcomes.iter().filter(|it| it.passed);
        let passed: HashSet<_> = passes.map(|it| &it.context.sha).collect();
        let has_passed = |it: &Outcome<'_>| passed.contains(&it.context.sha);
        let proven = outcomes.iter().filter(|it| !it.passed && has_passed(it));
        let on_trunk: Vec<_> =
            outcomes.iter().filter(|it| Some(&it.context.full_ref) == trunk).collect();
        let lone = on_trunk.array_windows().filter_map(|[before, it, after]| {
            (before.passed && after.passed && !has_passed(it)).then_some(it.context)
        });
        Self {
            proven: proven.map(|it| it.context).collect(),
            lone: lone.collect(),
            attempts: outcomes.len(),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &'a AttemptContext> {
        self.proven.iter().chain(&self.lone).copied()
    }

    /// Whether a flake is proven, or there are too many lone failures for quick fixes.
    fn are_convincing(&self) -> bool {
        !self.proven.is_empty() || self.lone.len() > 2
    }

    /// Whether no single node explains the flakes: several had them, or the test later passed
    /// there.
    pub(super) fn are_everywhere(&self, outcomes: &[Outcome<'_>]) -> bool {
        let Some(first) = self.all().next().filter(|_| self.are_convincing()) else { return false };
        let there = outcomes.iter().filter(|it| it.context.node == first.node);
        self.all().any(|other| other.node != first.node)
            || there.skip_while(|it| !std::ptr::eq(it.context, first)).any(|it| it.passed)
    }
}

/// Finds the flaky tests in one workflow's `history`, which is oldest first.
pub fn flakiest<'a>(
    history: &'a [TestedAttempt],
    trunk: Option<&RefName>,
) -> Vec<(TestId, Flakes<'a>)> {
    let mut counts = HashMap::<TestId, usize>::new();
    for id in history.iter().flat_map(|it| it.failed.iter().chain(it.flaked.iter())) {
        *counts.entry(id).or_default() += 1;
    }
    let mut candidates: Vec<_> = counts.into_iter().map(|(id, count)| (count, id)).collect();
    candidates.sort_unstable();
    let flaky = candidates.iter().rev().take(MAX_CANDIDATES).filter_map(|&(_, id)| {
        let outcomes = history::outcomes(history, id);
        let flakes = Flakes::among(&outcomes, trunk);
        flakes.are_convincing().then_some((id, flakes))
    });
    flaky.collect()
}
