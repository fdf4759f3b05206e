//! Keeping each node's outcomes, and going into quarantine and out of it by them.

use nodewell_workflow::Job;

use super::record::{Fate, Outcome, hash};
use super::{
    Case, Effects, Evidence, EvidenceKind, Quarantine, QuarantinedBy, Referee, Revision, Trace,
    odds,
};
use crate::placement::Survey;
use crate::run::{Cause, Run};

impl Referee<'_> {
    /// The node whose turn has come, if this run can afford to fail there.
    pub fn offer_probation(&mut self, run: &Run, job: &Job, retries: u32) -> Option<String> {
        let runs_once = job.may_deploy();
        let can_afford_it = run.attempts == 1 && retries > 0 && !runs_once;
        if !can_afford_it || !job.needs.is_empty() || self.policy.observe_only {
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
        };
        let node = due.find(is_otherwise_fit)?.clone();
        // If the scheduler sends the run elsewhere, the node's turn comes again.
        self.records.get_mut(&node)?.put_off_probation(self.policy.probation_after, self.now);
        Some(node)
    }

    pub(super) fn is_probation(&self, case: &Case<'_>, node: &str) -> bool {
        self.records[node].is_awaiting_probation()
            && (case.request.probation.as_deref() == Some(node) || self.policy.observe_only)
    }

    pub(super) fn fail_probation(&mut self, node: &str) {
        if let Some(record) = self.records.get_mut(node) {
            record.fail_probation(self.policy.probation_after, self.now);
        }
    }

    /// A pass speaks for its node, and against those where the same run failed.
    pub(super) fn credit(&mut self, case: &Case<'_>, node: &str, effects: &mut Effects) {
        self.add_outcome(case, node, Fate::Passed);
        let is_probation = self.is_probation(case, node);
        if let Some(record) = self.records.get_mut(node) {
            record.harmless =
                case.signs.failing_from_the_start.iter().map(|it| it.title()).collect();
            if is_probation {
                record.pass_probation();
                let news = format!("released from quarantine: run {} passed there", case.run.id);
                effects.news.push((node.to_owned(), news));
            }
        }
        for trace in case.earlier.iter().filter(|trace| trace.node != node) {
            if self.amend_outcome(case.run, trace, Fate::PassedElsewhere, effects) {
                let summary = format!("the same run then passed on node {node}");
                effects.revisions.push(Revision {
                    run: case.run.id.clone(),
                    attempt: trace.attempt,
                    cause: self.records[&trace.node].is_awaiting_probation().then_some(Cause::Node),
                    evidence: Evidence::new(EvidenceKind::Elsewhere, summary),
                });
                self.consider_quarantine(&trace.node, effects);
            }
        }
    }

    pub(super) fn add_outcome(&mut self, case: &Case<'_>, node: &str, result: Fate) {
        let run = case.run;
        self.records.entry(node.to_owned()).or_default().add(Outcome {
            run: run.id.clone(),
            attempt: run.attempts,
            work: hash(&[&run.repo, &run.workflow]),
            commit: hash(&[run.sha.as_str()]),
            began: run.started_at.unwrap_or(self.now),
            ended: self.now,
            result,
        });
    }

    /// Says what became of an earlier failure, unless that is settled or forgotten.
    pub(super) fn amend_outcome(
        &mut self,
        run: &Run,
        trace: &Trace,
        fate: Fate,
        effects: &mut Effects,
    ) -> bool {
        let mut outcomes =
            self.records.get_mut(&trace.node).into_iter().flat_map(|it| &mut it.outcomes);
        let is_it = |it: &&mut Outcome| {
            it.result == Fate::Failed && it.attempt == trace.attempt && it.run == run.id
        };
        let Some(outcome) = outcomes.find(is_it) else { return false };
        outcome.result = fate;
        effects.changed.push(trace.node.clone());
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
        effects.revisions.extend(proof.failures.iter().map(|failure| Revision {
            run: failure.run.clone(),
            attempt: failure.attempt,
            cause: Some(Cause::Node),
            evidence: Evidence::new(EvidenceKind::Outcomes, &summary),
        }));
        effects.news.push((node.to_owned(), summary));
        self.records.entry(node.to_owned()).or_default().put_in(Quarantine {
            by: QuarantinedBy::Outcomes,
            reason,
            since: self.now,
            until: None,
            next_probation: Some(self.now + self.policy.probation_after),
        });
    }
}
