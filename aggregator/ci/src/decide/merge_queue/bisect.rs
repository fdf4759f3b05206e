//! Judges a batch's result and picks the next batch, bisecting a failed one to find the culprit.

use super::branch_state::{
    Batch, Candidate, Confirmation, Failure, RedBase, RetryBackoff, doubled, is_ahead,
};
use super::machine::{Action, BatchRequest, Ejection, Eligibility, Outcome, Step};
use super::refusals::next_alone;

impl Step<'_> {
    pub fn judge_batch(&mut self) {
        let (Some(batch), Some(outcome)) = (&mut self.queue.batch, &self.world.outcome) else {
            return;
        };
        let is_base_check = batch.members.is_empty();
        match outcome {
            Outcome::Pending(_) => return,
            Outcome::Passed if !is_base_check => {
                if !self.queue.backoff.is_waiting(self.rules.first_pause, self.now) {
                    batch.is_landing = true;
                    self.actions.push(Action::Land(batch.clone()));
                }
                return;
            }
            _ => {}
        }
        let Some(batch) = self.queue.batch.take() else { return };
        self.actions.push(Action::Discard(batch.clone()));
        match outcome {
            Outcome::Inconclusive(why) => {
                return self.queue.back_off(why.clone(), self.rules, self.now);
            }
            Outcome::Failed(failure) if is_base_check => self.base_failed(failure),
            Outcome::Failed(failure) => self.pulls_failed(batch, failure),
            Outcome::Passed | Outcome::Pending(_) => self.base_passed(),
        }
        self.queue.backoff = RetryBackoff::default();
    }

    fn base_passed(&mut self) {
        self.queue.red = None;
        if let Some(confirmation) = &mut self.queue.confirmation {
            confirmation.green_on_base.extend(confirmation.to_check.take());
        }
    }

    fn base_failed(&mut self, failure: &Failure) {
        let (tried, checks) = match self.queue.red.take() {
            // The oldest tried entry gets another try, since a fix can hit a flaky test too.
            Some(red) => (red.tried.into_iter().skip(1).collect(), red.checks + 1),
            None => (self.queue.confirmation.iter().map(|it| it.entry.clone()).collect(), 0),
        };
        self.queue.end_bisection();
        self.queue.red = Some(RedBase {
            base: self.world.base.clone(),
            failure: failure.clone(),
            tried,
            checks,
            next_check: self.now + doubled(self.rules.first_pause, checks),
        });
    }

    fn pulls_failed(&mut self, batch: Batch, failure: &Failure) {
        let queue = &mut *self.queue;
        let entries: Vec<_> = batch.members.iter().map(|member| member.entry.clone()).collect();
        // A refused entry whose batch has failed is a suspect like any other.
        queue
            .candidates
            .iter_mut()
            .filter(|it| batch.has(&it.entry))
            .for_each(|it| it.refusal = None);
        if let Some(red) = &mut queue.red {
            return red.tried.extend(entries);
        }
        let pulls: Vec<_> = entries
            .iter()
            .filter_map(|entry| Some(queue.candidate(entry)?.label.clone()))
            .collect();
        if !entries.iter().all(|entry| queue.suspects.contains(entry)) {
            queue.batch_mates.clone_from(&pulls);
        }
        queue.suspects.clone_from(&entries);
        let [entry] = &entries[..] else { return };
        let confirmation = queue.confirmation.take().filter(|it| it.entry == *entry);
        if !self.world.base_has_gate {
            match confirmation {
                Some(_) => self
                    .actions
                    .extend(queue.eject(entry, Ejection::FirstWorkflow(failure.clone()))),
                None => {
                    queue.confirmation = Some(Confirmation {
                        entry: entry.clone(),
                        base: batch.base,
                        to_check: None,
                        green_on_base: Vec::new(),
                    })
                }
            }
            return;
        }
        let green_on_base = confirmation.map(|it| it.green_on_base).unwrap_or_default();
        if green_on_base.contains(&failure.workflow) {
            let others =
                queue.batch_mates.iter().filter(|it| !pulls.contains(it)).cloned().collect();
            let ejection = Ejection::Batch { failure: failure.clone(), batch, others };
            self.actions.extend(queue.eject(entry, ejection));
        } else {
            let to_check = Some(failure.workflow.clone());
            queue.confirmation = Some(Confirmation {
                entry: entry.clone(),
                base: batch.base,
                to_check,
                green_on_base,
            });
        }
    }

    pub fn request_batch(&mut self) {
        let queue = &*self.queue;
        if queue.batch.is_none()
            && queue.barred.is_none()
            && !queue.candidates.is_empty()
            && !queue.backoff.is_waiting(self.rules.first_pause, self.now)
            && let Some(request) = self.next_request()
        {
            self.queue.gathers_until = None;
            self.actions.push(Action::Build(request));
        }
    }

    fn next_request(&mut self) -> Option<BatchRequest> {
        let mut ready: Vec<Candidate> = self
            .queue
            .candidates
            .iter()
            .filter(|candidate| self.is_due(candidate))
            .cloned()
            .collect();
        let queue = &mut *self.queue;
        if let Some(red) = &queue.red {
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
        if ready.iter().any(|candidate| queue.suspects.contains(&candidate.entry)) {
            if let Some(workflow) = queue.confirmation.as_ref().and_then(|it| it.to_check.clone()) {
                return Some(BatchRequest::BaseCheck(workflow));
            }
            // If this half passes it lands, and the other is then known to fail without a test.
            ready.retain(|candidate| queue.suspects.contains(&candidate.entry));
            ready.truncate(ready.len().div_ceil(2));
            return Some(BatchRequest::Pulls(ready));
        }
        queue.end_bisection();
        if ready.is_empty() {
            queue.gathers_until = None;
            return None;
        }
        if queue.backoff.pause().is_some() {
            // One pull may be what breaks every node, so each gets a turn alone.
            let turn = queue.backoff.count as usize % ready.len();
            return Some(BatchRequest::Pulls(vec![ready.swap_remove(turn)]));
        }
        let are_more_near = self.world.eligibility.values().any(|eligibility| {
            matches!(
                eligibility,
                Eligibility::Untested | Eligibility::Preflights(Outcome::Pending(_))
            )
        });
        let until = *queue.gathers_until.get_or_insert(self.now + self.rules.gathering);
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
