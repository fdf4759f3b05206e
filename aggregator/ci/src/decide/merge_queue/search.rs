//! Judges a batch's result and picks the next batch, bisecting a failed one to find the culprit.

use super::lane::{
    Batch, Candidate, Confirmation, Failure, RedBase, RetryBackoff, doubled, is_ahead,
};
use super::machine::{Action, BatchRequest, Ejection, Eligibility, Outcome, Step};
use super::refusals::next_alone;

impl Step<'_> {
    pub fn judge_batch(&mut self) {
        let (Some(batch), Some(outcome)) = (&mut self.lane.batch, &self.world.outcome) else {
            return;
        };
        let is_base_check = batch.members.is_empty();
        match outcome {
            Outcome::Pending(_) => return,
            Outcome::Passed if !is_base_check => {
                if !self.lane.setback.is_waiting(self.rules.first_pause, self.now) {
                    batch.is_landing = true;
                    self.actions.push(Action::Land(batch.clone()));
                }
                return;
            }
            _ => {}
        }
        let Some(batch) = self.lane.batch.take() else { return };
        self.actions.push(Action::Discard(batch.clone()));
        match outcome {
            Outcome::Inconclusive(why) => {
                return self.lane.set_back(why.clone(), self.rules, self.now);
            }
            Outcome::Failed(failure) if is_base_check => self.base_failed(failure),
            Outcome::Failed(failure) => self.pulls_failed(batch, failure),
            Outcome::Passed | Outcome::Pending(_) => self.base_passed(),
        }
        self.lane.setback = RetryBackoff::default();
    }

    fn base_passed(&mut self) {
        self.lane.red = None;
        if let Some(trial) = &mut self.lane.trial {
            trial.green_on_base.extend(trial.to_check.take());
        }
    }

    fn base_failed(&mut self, failure: &Failure) {
        let (tried, checks) = match self.lane.red.take() {
            // The oldest tried entry gets another try, since a fix can hit a flaky test too.
            Some(red) => (red.tried.into_iter().skip(1).collect(), red.checks + 1),
            None => (self.lane.trial.iter().map(|trial| trial.entry.clone()).collect(), 0),
        };
        self.lane.end_search();
        self.lane.red = Some(RedBase {
            base: self.world.base.clone(),
            failure: failure.clone(),
            tried,
            checks,
            next_check: self.now + doubled(self.rules.first_pause, checks),
        });
    }

    fn pulls_failed(&mut self, batch: Batch, failure: &Failure) {
        let lane = &mut *self.lane;
        let entries: Vec<_> = batch.members.iter().map(|member| member.entry.clone()).collect();
        // A refused entry whose batch has failed is a suspect like any other.
        lane.candidates
            .iter_mut()
            .filter(|it| batch.has(&it.entry))
            .for_each(|it| it.refusal = None);
        if let Some(red) = &mut lane.red {
            return red.tried.extend(entries);
        }
        let pulls: Vec<_> =
            entries.iter().filter_map(|entry| Some(lane.candidate(entry)?.label.clone())).collect();
        if !entries.iter().all(|entry| lane.suspects.contains(entry)) {
            lane.company.clone_from(&pulls);
        }
        lane.suspects.clone_from(&entries);
        let [entry] = &entries[..] else { return };
        let trial = lane.trial.take().filter(|trial| trial.entry == *entry);
        if !self.world.base_has_gate {
            match trial {
                Some(_) => {
                    self.actions.extend(lane.eject(entry, Ejection::FirstWorkflow(failure.clone())))
                }
                None => {
                    lane.trial = Some(Confirmation {
                        entry: entry.clone(),
                        base: batch.base,
                        to_check: None,
                        green_on_base: Vec::new(),
                    })
                }
            }
            return;
        }
        let green_on_base = trial.map(|trial| trial.green_on_base).unwrap_or_default();
        if green_on_base.contains(&failure.workflow) {
            let others = lane.company.iter().filter(|it| !pulls.contains(it)).cloned().collect();
            let ejection = Ejection::Batch { failure: failure.clone(), batch, others };
            self.actions.extend(lane.eject(entry, ejection));
        } else {
            let to_check = Some(failure.workflow.clone());
            lane.trial = Some(Confirmation {
                entry: entry.clone(),
                base: batch.base,
                to_check,
                green_on_base,
            });
        }
    }

    pub fn order_batch(&mut self) {
        let lane = &*self.lane;
        if lane.batch.is_none()
            && lane.barred.is_none()
            && !lane.candidates.is_empty()
            && !lane.setback.is_waiting(self.rules.first_pause, self.now)
            && let Some(order) = self.next_order()
        {
            self.lane.gathers_until = None;
            self.actions.push(Action::Build(order));
        }
    }

    fn next_order(&mut self) -> Option<BatchRequest> {
        let mut ready: Vec<Candidate> = self
            .lane
            .candidates
            .iter()
            .filter(|candidate| self.is_due(candidate))
            .cloned()
            .collect();
        let lane = &mut *self.lane;
        if let Some(red) = &lane.red {
            // Entries go first, or slow checks of the base would leave no turn for its fix.
            let untried = ready.into_iter().find(|candidate| !red.tried.contains(&candidate.entry));
            let check = || BatchRequest::BaseCheck(red.failure.workflow.clone());
            let is_check_due = !is_ahead(red.next_check, self.rules.first_pause, self.now);
            return untried
                .map(|it| BatchRequest::Pulls(vec![it]))
                .or_else(|| is_check_due.then(check));
        }
        if let Some(refused) = next_alone(&ready) {
            return Some(BatchRequest::Pulls(vec![refused.clone()]));
        }
        ready.retain(|candidate| candidate.refusal.is_none());
        if ready.iter().any(|candidate| lane.suspects.contains(&candidate.entry)) {
            if let Some(workflow) = lane.trial.as_ref().and_then(|trial| trial.to_check.clone()) {
                return Some(BatchRequest::BaseCheck(workflow));
            }
            // If this half passes it lands, and the other is then known to fail without a test.
            ready.retain(|candidate| lane.suspects.contains(&candidate.entry));
            ready.truncate(ready.len().div_ceil(2));
            return Some(BatchRequest::Pulls(ready));
        }
        lane.end_search();
        if ready.is_empty() {
            lane.gathers_until = None;
            return None;
        }
        if lane.setback.pause().is_some() {
            // One pull may be what breaks every node, so each gets a turn alone.
            let turn = lane.setback.count as usize % ready.len();
            return Some(BatchRequest::Pulls(vec![ready.swap_remove(turn)]));
        }
        let are_more_near = self.world.standings.values().any(|standing| {
            matches!(standing, Eligibility::Untested | Eligibility::Preflights(Outcome::Pending(_)))
        });
        let until = *lane.gathers_until.get_or_insert(self.now + self.rules.gathering);
        if are_more_near
            && ready.len() < self.rules.batch_max
            && is_ahead(until, self.rules.first_pause, self.now)
        {
            return None;
        }
        ready.truncate(self.rules.batch_max);
        Some(BatchRequest::Pulls(ready))
    }
}
