//! Records each node's outcomes, and quarantines and releases nodes by them.

use super::classifier::{Amendment, Classifier, Effects, EndedAttempt, PriorAttempt};
use super::odds;
use crate::decide::placement::Survey;
use crate::model::node_record::{Outcome, Quarantine, QuarantinedBy, RunOutcome, hash};
use crate::model::report::{Evidence, EvidenceKind};
use crate::model::run::Run;
use crate::model::state::Cause;

impl Classifier<'_> {
    /// Picks a node whose probation is due, if this run can afford to fail there.
    pub fn offer_probation(&mut self, run: &Run, retries: u32) -> Option<String> {
        let can_afford_it = run.attempts == 1 && retries > 0 && !run.rules.has_irreversible_step;
        if !can_afford_it || !run.rules.needs.is_empty() || self.policy.observe_only {
            return None;
        }
        let due = self.records.iter().filter(|(_, record)| {
            let next = record.quarantine_at(self.now).and_then(|it| it.next_probation);
            next.is_some_and(|next| next <= self.now)
        });
        let mut due = due.map(|(name, _)| name).peekable();
        due.peek()?;
        let survey = Survey::new(&self.world());
        let is_otherwise_fit = |name: &&String| {
            survey.node(name).is_some_and(|node| node.is_present && survey.bars(node).count() <= 1)
                && !self.world().awaits_proof_for_probation(name)
        };
        let node = due.find(is_otherwise_fit)?.clone();
        // If the scheduler sends the run elsewhere, the node's turn comes again.
        self.records.get_mut(&node)?.put_off_probation(self.policy.probation_after, self.now);
        Some(node)
    }

    pub(super) fn is_probation(&self, ended: &EndedAttempt<'_>, node: &str) -> bool {
        self.records[node].is_awaiting_probation()
            && (ended.request.probation.as_deref() == Some(node) || self.policy.observe_only)
    }

    pub(super) fn fail_probation(&mut self, node: &str) {
        if let Some(record) = self.records.get_mut(node) {
            record.fail_probation(self.policy.probation_after, self.now);
        }
    }

    /// A pass counts for its node, and against the nodes on which the same run failed.
    pub(super) fn credit(&mut self, ended: &EndedAttempt<'_>, node: &str, effects: &mut Effects) {
        self.add_outcome(ended, node, RunOutcome::Passed);
        let is_probation = self.is_probation(ended, node);
        if let Some(record) = self.records.get_mut(node) {
            record.harmless =
                ended.signs.failing_from_the_start.iter().map(|it| it.title()).collect();
            if is_probation {
                record.pass_probation();
                let news = format!("released from quarantine: run {} passed there", ended.run.id);
                effects.news.push((node.to_owned(), news));
            }
        }
        for prior in ended.earlier.iter().filter(|prior| prior.node != node) {
            if self.amend_outcome(ended.run, prior, RunOutcome::PassedElsewhere, effects) {
                let summary = format!("the same run then passed on node {node}");
                effects.amendments.push(Amendment {
                    run: ended.run.id.clone(),
                    attempt: prior.attempt,
                    cause: self.records[&prior.node].is_awaiting_probation().then_some(Cause::Node),
                    evidence: Evidence::new(EvidenceKind::Elsewhere, summary),
                });
                self.consider_quarantine(&prior.node, effects);
            }
        }
    }

    pub(super) fn add_outcome(&mut self, ended: &EndedAttempt<'_>, node: &str, result: RunOutcome) {
        let run = ended.run;
        self.records.entry(node.to_owned()).or_default().add(Outcome {
            run: run.id.clone(),
            attempt: run.attempts,
            work: hash(&[&run.revision.repo, &run.name()]),
            commit: hash(&[run.revision.sha.as_str()]),
            began: run.started_at.unwrap_or(self.now),
            ended: self.now,
            result,
        });
    }

    /// Records how an earlier failure's retry went. Returns false if that outcome is already
    /// amended, or has been dropped.
    pub(super) fn amend_outcome(
        &mut self,
        run: &Run,
        prior: &PriorAttempt,
        result: RunOutcome,
        effects: &mut Effects,
    ) -> bool {
        let mut outcomes =
            self.records.get_mut(&prior.node).into_iter().flat_map(|it| &mut it.outcomes);
        let is_it = |it: &&mut Outcome| {
            it.result == RunOutcome::Failed && it.attempt == prior.attempt && it.run == run.id
        };
        let Some(outcome) = outcomes.find(is_it) else { return false };
        outcome.result = result;
        effects.changed.push(prior.node.clone());
        true
    }

    fn consider_quarantine(&mut self, node: &str, effects: &mut Effects) {
        if self.records[node].quarantine_at(self.now).is_some() {
            return;
        }
        let Some(proof) = odds::proof(self.records, node) else { return };
        let (failed, among) = (proof.failures.len(), proof.among);
        let reason = format!("{failed} of its last {among} runs failed there and passed elsewhere");
        let survey = Survey::new(&self.world());
        let barred =
            survey.present().filter(|it| it.name == node || survey.bars(it).next().is_some());
        if self.policy.is_too_many(barred.count(), survey.present().count()) {
            let news = format!("{reason}, but too few nodes would be left to quarantine it");
            return effects.news.push((node.to_owned(), news));
        }
        let verb = if self.policy.observe_only { "would be" } else { "was" };
        let summary = format!("node {node} {verb} quarantined: {reason}");
        effects.amendments.extend(proof.failures.iter().map(|failure| Amendment {
            run: failure.run.clone(),
            attempt: failure.attempt,
            cause: Some(Cause::Node),
            evidence: Evidence::new(EvidenceKind::Outcomes, &summary),
        }));
        effects.news.push((node.to_owned(), summary));
        self.records.entry(node.to_owned()).or_default().put_in_quarantine(Quarantine {
            by: QuarantinedBy::Outcomes,
            reason,
            since: self.now,
            until: None,
            next_probation: Some(self.now + self.policy.probation_after),
        });
    }
}
