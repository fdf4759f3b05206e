//! Handles a ref's move: it adds a pipeline, cancels older runs, or revives cancelled ones.

use std::collections::HashSet;

use nodewell_git::Sha;
use nodewell_workflow::{Event, Job};

use super::input::{InitialState, Plan, PlannedRun};
use super::step::{self, Step};
use crate::model::pipeline::Pipeline;
use crate::model::run::{Marks, Run};
use crate::model::state::{Cancellation, End, State, Status, Wait};

const DELETED: Cancellation = Cancellation::RefDeleted { can_return: true };

/// Returns the jobs of the new pipeline's runs, if there is one.
pub fn plan(step: &mut Step<'_>, mut plan: Plan) -> Vec<Option<Job>> {
    if is_return(step, &plan) {
        return Vec::new();
    }
    if plan.revision.merge.is_some() {
        // Nobody will approve the older commit now, so its runs could wait for ever.
        let is_spared = |run: &Run| run.rules.outlives_newer_push && !run.marks.lacks_approval;
        step.cancel(|run| (!is_spared(run)).then_some(Cancellation::NewerCommit));
    }
    if plan.runs.is_empty() {
        return Vec::new();
    }
    let jobs = plan.runs.iter_mut().map(|planned| planned.job.take()).collect();
    let runs: Vec<_> = plan.runs.iter().map(|planned| new_run(step, &plan, planned)).collect();
    if plan.revision.event == Event::Push {
        supersede(step, &runs);
    }
    let (number, created_at) = (step.counters.next_number, step.now);
    step.pipelines.push(Pipeline {
        id: plan.id,
        number,
        revision: plan.revision,
        created_at,
        runs,
    });
    step.counters.next_number += 1;
    jobs
}

pub fn deletion(step: &mut Step<'_>, sha: Sha) {
    step.history.deleted_at = Some(sha);
    step.history.trusted_from = step.counters.next_number;
    step::runs(step.pipelines).for_each(|run| run.marks.is_requested = false);
    // Settling cancels the runs that wait. A parked one has an attempt, though it has not started.
    let is_parked = |run: &Run| run.has_attempt() && run.status() == Status::Queued;
    step.cancel(|run| (is_parked(run) && run.marks.cancellation.is_none()).then_some(DELETED));
}

/// A ref or a pull that is back where it last stood gets no new pipeline, so it deploys nothing
/// twice.
fn is_return(step: &mut Step<'_>, Plan { revision, .. }: &Plan) -> bool {
    if revision.merge.is_some() {
        let newest = step.pipelines.last_mut().filter(|newest| {
            newest.revision.sha == revision.sha && newest.revision.base_ref() == revision.base_ref()
        });
        let Some(newest) = newest else { return false };
        let reasons = [Cancellation::NewerCommit, Cancellation::PullClosed];
        newest.runs.iter_mut().for_each(|run| run.revive(|why| reasons.contains(why)));
        return true;
    }
    let Some(deleted_at) = step.history.deleted_at.take() else { return false };
    let is_return = deleted_at == revision.sha && revision.event == Event::Push;
    for run in step::runs(step.pipelines) {
        if is_return {
            run.revive(|why| *why == DELETED);
        }
        if let Some(Cancellation::RefDeleted { can_return }) = run.cancellation() {
            *can_return = false;
        }
    }
    is_return
}

fn new_run(step: &Step<'_>, plan: &Plan, planned: &PlannedRun) -> Run {
    let mut run = Run {
        id: planned.id.clone(),
        pipeline: plan.id.clone(),
        number: step.counters.next_number,
        revision: plan.revision.clone(),
        summary: plan.summary.clone(),
        workflow: planned.workflow.clone(),
        cell: planned.cell.clone(),
        node: None,
        attempts: 0,
        created_at: step.now,
        started_at: None,
        finished_at: None,
        state: State::READY,
        rules: planned.rules.clone(),
        marks: Marks { lacks_approval: plan.lacks_approval, ..Marks::default() },
    };
    match &planned.initial_state {
        InitialState::Queued => {}
        InitialState::Ended(end) => run.end(end.clone(), step.now),
        InitialState::UnchangedSince(sha) => skip_if_justified(step, &mut run, sha),
    }
    run
}

/// Only the newest run that was not skipped can justify a skip. An older green one cannot, since
/// the runs after it may have left anything deployed.
fn skip_if_justified(step: &Step<'_>, run: &mut Run, unchanged_since: &Sha) {
    let trusted_from = step.counters.trusted_from.max(step.history.trusted_from);
    let newest = step.history.newest.get(&run.workflow);
    let Some(newest) = newest.filter(|it| it.sha == *unchanged_since && it.number >= trusted_from)
    else {
        return;
    };
    let mut open = step.pipelines.iter().flat_map(|pipeline| &pipeline.runs);
    let is_awaited =
        |it: &&Run| it.number == newest.number && it.workflow == run.workflow && it.is_pending();
    if let Some(pass) = newest.passes.get(&run.cell) {
        run.end(End::Skipped { by: Some(pass.clone()) }, step.now);
    } else if let Some(older) = open.find(is_awaited) {
        run.wait(Wait::Decision { run: older.id.clone() });
    }
}

/// A run that is skipped, or may yet be, tests nothing. So it does not supersede the older run.
fn supersede(step: &mut Step<'_>, new: &[Run]) {
    let workflows: HashSet<_> =
        new.iter().filter(|it| !it.is_skip()).map(|it| &it.workflow).collect();
    step.cancel(|old| {
        let is_superseded = old.revision.event == Event::Push
            && !old.rules.outlives_newer_push
            && workflows.contains(&old.workflow);
        is_superseded.then_some(Cancellation::NewerPush)
    });
}
