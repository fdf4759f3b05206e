//! Gives a failure its label. What the history cannot tell is `unknown`.

use std::collections::HashMap;

use nodewell_git::Sha;

use super::concentration::{self, Concentration};
use super::flakes::Flakes;
use super::history::{self, AttemptContext, Outcome, TestedAttempt};
use crate::model::ids::RefName;
use crate::model::test_results::{Diagnosis, Label, TestId};

/// The p-value below which a machine is blamed. It is tiny, since every failure of every test is
/// another chance of a false positive.
const PROOF: f64 = 2e-6;
/// The p-value below which a machine is suspected, so that the commit is not blamed either.
const DOUBT: f64 = 0.04;
/// A flaky test counts as broken after `BROKEN_AFTER` failures in a row, if the probability of that
/// streak is below `BROKEN_BELOW`.
const BROKEN_AFTER: usize = 3;
const BROKEN_BELOW: f64 = 0.005;

/// What an attempt's commit is compared with.
pub struct Base<'a> {
    /// The branch that a pull goes into, or else the default branch.
    pub trunk: Option<&'a RefName>,
    /// The commit that a pull or a batch was merged onto.
    pub sha: Option<&'a Sha>,
}

struct Suspect {
    label: Label,
    name: String,
    found: Concentration,
}

/// `history` is oldest first, and ends with the attempt in which the test has failed.
pub fn diagnose(history: &[TestedAttempt], id: TestId, base: &Base<'_>) -> Diagnosis {
    let now = &history.last().expect("the history has the failed attempt").context;
    let outcomes = history::outcomes(history, id);
    let say = |label, evidence| Diagnosis { label, evidence };
    let suspect = suspect(&outcomes, now);
    if let Some(it) = suspect.as_ref().filter(|it| it.found.chance <= PROOF) {
        return say(it.label, it.evidence());
    }
    let flakes = Flakes::among(&outcomes, base.trunk);
    let is_flaky = flakes.are_everywhere(&outcomes);
    if let Some(it) = suspect.filter(|it| it.found.chance <= DOUBT) {
        return say(Label::Unknown, format!("{}, which is too few to be sure", it.evidence()));
    }
    let flaky = || {
        let (count, all) = (flakes.all().count(), flakes.attempts);
        say(Label::Flaky, format!("it failed by chance in {count} of its last {all} runs"))
    };
    if let Some(pass) = outcomes.iter().rfind(|it| it.passed && it.context.sha == now.sha) {
        let node = &pass.context.node;
        let why = format!("it passed on this commit on node {node}, so it is flaky or the node's");
        return if is_flaky { flaky() } else { say(Label::Unknown, why) };
    }

    let streak = |full_ref: &RefName| {
        let on_ref = outcomes.iter().rev().filter(|it| it.context.full_ref == *full_ref);
        on_ref.take_while(|it| !it.passed).count()
    };
    let before = baseline(history, now, base);
    let other = before.map(|it| &it.context.full_ref).filter(|it| **it != now.full_ref);
    let in_a_row = streak(&now.full_ref) + other.map_or(0, streak);
    // A flake that nobody retried is not known to be one, so the true rate is higher than is seen.
    let rate = (2 * flakes.all().count()) as f64 / flakes.attempts as f64;
    let is_broken = in_a_row >= BROKEN_AFTER && rate.min(0.5).powi(in_a_row as i32) < BROKEN_BELOW;
    let Some(before) = before.filter(|_| !is_flaky || is_broken) else {
        let why = "no run of the base has reported its tests".to_owned();
        return if is_flaky && !is_broken { flaky() } else { say(Label::Unknown, why) };
    };
    let AttemptContext { full_ref, sha, node, .. } = &before.context;
    let branch = if base.sha == Some(sha) { base.trunk.unwrap_or(full_ref) } else { full_ref };
    let place = format!("{} at {}", branch.branch(), sha.short());
    let has_passed_there = outcomes.iter().any(|it| it.passed && it.context.sha == *sha);
    match before.ran.has(id) {
        false => say(Label::New, format!("it did not run on {place}")),
        true if has_passed_there => say(Label::New, format!("it passed on {place}")),
        true => say(Label::Base, format!("it failed on {place} too, on node {node}")),
    }
}

/// The last attempt at the code that this commit changed.
fn baseline<'a>(
    history: &'a [TestedAttempt],
    now: &AttemptContext,
    base: &Base<'_>,
) -> Option<&'a TestedAttempt> {
    let newest_on = |full_ref: &RefName| {
        let is_older = |it: &AttemptContext| it.number < now.number && it.sha != now.sha;
        let on_ref = history.iter().filter(|it| it.context.full_ref == *full_ref);
        on_ref.filter(|it| is_older(&it.context)).max_by_key(|it| it.context.number)
    };
    // A failure on a branch's earlier commit is still that branch's fault, so a branch is compared
    // with the trunk first.
    let exact = history.iter().rfind(|it| Some(&it.context.sha) == base.sha);
    exact
        .or_else(|| newest_on(base.trunk?))
        .or_else(|| newest_on(&now.full_ref).filter(|_| base.sha.is_none()))
}

/// The node, or the kind of hardware, that the failures point at most clearly.
fn suspect(outcomes: &[Outcome<'_>], now: &AttemptContext) -> Option<Suspect> {
    let independent = concentration::independent(outcomes);
    let measure = |is_there: &dyn Fn(&AttemptContext) -> bool| {
        let refutes =
            |it: &Outcome<'_>| !it.passed && it.context.sha == now.sha && !is_there(it.context);
        concentration::measure(independent.iter(), is_there)
            .filter(|_| !outcomes.iter().any(refutes))
    };
    let node = measure(&|it| it.node == now.node).map(|found| Suspect {
        label: Label::Node,
        name: format!("node {}", now.node),
        found,
    });
    let kinds = now.hardware.iter().filter_map(|kind| {
        let has_it = |it: &AttemptContext| it.hardware.contains(kind);
        // One bad node must not make its whole kind look bad.
        let mut failures = HashMap::<_, u32>::new();
        for failure in independent.iter().filter(|it| !it.passed && has_it(it.context)) {
            *failures.entry(&failure.context.node).or_default() += 1;
        }
        let (worst, _) = failures.into_iter().max_by_key(|&(node, count)| (count, node))?;
        let others = independent.iter().filter(|it| it.context.node != *worst);
        concentration::measure(others, has_it).filter(|it| it.chance <= DOUBT)?;
        let name = format!("nodes with {kind}");
        Some(Suspect { label: Label::Hardware, name, found: measure(&has_it)? })
    });
    node.into_iter()
        .chain(kinds)
        .min_by(|one, other| one.found.chance.total_cmp(&other.found.chance))
}

impl Suspect {
    fn evidence(&self) -> String {
        let Concentration { there, elsewhere, .. } = self.found;
        format!(
            "it failed {} of its last {} runs on {}, and {} of {} elsewhere",
            there.failed, there.all, self.name, elsewhere.failed, elsewhere.all
        )
    }
}
