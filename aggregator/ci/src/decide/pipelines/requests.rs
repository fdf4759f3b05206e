//! Retry, cancel and approve: the requests that a person or the merge queue makes of existing runs.

use nodewell_git::Sha;

use super::input::Refusal;
use super::step::{self, Step};
use crate::model::ids::RunId;
use crate::model::state::Cancellation;

pub fn retry(step: &mut Step<'_>, id: &RunId, force: bool) -> Result<(), Refusal> {
    let run = step::find(step.pipelines, id)?;
    if run.has_attempt() || !run.status().has_ended() {
        return Err(Refusal::HasNotEnded(id.clone(), run.status()));
    }
    if let Some(by) = step::replacement(step.history, run).filter(|_| !force) {
        return Err(Refusal::Replaced { run: id.clone(), by: by.clone() });
    }
    let had_failed = run.has_failed();
    run.start_over();
    (run.marks.is_requested, run.marks.is_forced) = (true, force);
    if force {
        // A push that arrives before this run deploys must not be skipped, or the older commit
        // would stay deployed.
        step.history.trusted_from = step.counters.next_number;
    }
    let (number, workflow) = (run.number, run.workflow.clone());
    for other in step::runs(step.pipelines).filter(|it| it.number == number) {
        // The workflow cannot turn green without the cells that `fail_fast` cancelled.
        let is_fail_fast = |why: &Cancellation| matches!(why, Cancellation::FailFast { .. });
        let was_taken_along = had_failed
            && other.workflow == workflow
            && other.cancellation().is_some_and(|why| is_fail_fast(why));
        if was_taken_along {
            other.revive(is_fail_fast);
        }
        // The runs that it blocked are queued again when the pipeline settles.
        other.marks.is_requested |= was_taken_along || other.is_blocked();
    }
    Ok(())
}

/// The request is refused only if none of the runs is pending.
pub fn cancel(step: &mut Step<'_>, ids: &[RunId], why: &Cancellation) -> Result<(), Refusal> {
    let has_work = step::runs(step.pipelines).any(|run| run.is_pending() && ids.contains(&run.id));
    if let Some(id) = ids.first().filter(|_| !has_work) {
        return Err(Refusal::HasEnded(id.clone(), step::find(step.pipelines, id)?.status()));
    }
    step.cancel(|run| ids.contains(&run.id).then(|| why.clone()));
    Ok(())
}

pub fn approve(step: &mut Step<'_>, head: &Sha) {
    for run in step::runs(step.pipelines).filter(|run| run.revision.head() == head) {
        run.marks.lacks_approval = false;
    }
}
