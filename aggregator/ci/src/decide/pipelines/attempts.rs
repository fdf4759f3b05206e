//! The transitions of a run from the dispatcher to the end of one attempt.

use super::input::{Action, Ending, Refusal};
use super::step::{self, Step};
use crate::model::ids::RunId;
use crate::model::pipeline::Pipeline;
use crate::model::run::{Rules, Run};
use crate::model::state::{Cancellation, Cause, End, Obstacle, Phase, State, Status, Wait};

/// The dispatcher read the run before it asked, and the pipeline may have moved since.
fn ready<'a>(pipelines: &'a mut [Pipeline], id: &RunId) -> Result<&'a mut Run, Refusal> {
    let run = step::find(pipelines, id)?;
    if run.obstacle().is_some() { Ok(run) } else { Err(Refusal::NotReady(id.clone())) }
}

fn started<'a>(pipelines: &'a mut [Pipeline], id: &RunId) -> Result<&'a mut Run, Refusal> {
    let run = step::find(pipelines, id)?;
    if run.has_attempt() { Ok(run) } else { Err(Refusal::NoAttempt(id.clone())) }
}

pub fn defer(step: &mut Step<'_>, id: &RunId, obstacle: Obstacle) -> Result<(), Refusal> {
    ready(step.pipelines, id)?.wait(Wait::Admission(obstacle));
    Ok(())
}

pub fn give_up(step: &mut Step<'_>, id: &RunId, end: End) -> Result<(), Refusal> {
    ready(step.pipelines, id)?.end(end, step.now);
    Ok(())
}

/// Runs the workflows again whose artifacts are gone, or ends the run if that would be unsafe.
pub fn rebuild(step: &mut Step<'_>, id: &RunId, workflows: &[String]) -> Result<(), Refusal> {
    let Run { number, marks, .. } = ready(step.pipelines, id)?.clone();
    let is_supplier = |it: &&mut Run| {
        it.number == number && workflows.contains(&it.workflow) && it.pass().is_some()
    };
    let objection = step::runs(step.pipelines).filter(is_supplier).find_map(|supplier| {
        let why = if marks.has_rebuilt_inputs {
            "it was built again once already"
        } else if supplier.marks.irreversible_step.is_some() {
            "it may have deployed something, so only a person can retry it"
        } else if supplier.is_skip() && supplier.rules.has_irreversible_step {
            "it would deploy the same thing again, so only a person can retry it"
        } else {
            step::replacement(step.history, supplier)?;
            "a newer run has replaced it"
        };
        Some(format!("the artifacts of {} are gone, and {why}", supplier.workflow))
    });
    if let Some(reason) = objection {
        return give_up(step, id, End::Error { cause: Cause::Infrastructure, reason });
    }
    for supplier in step::runs(step.pipelines).filter(is_supplier) {
        supplier.start_over();
        supplier.marks.is_requested = marks.is_requested;
    }
    step::find(step.pipelines, id)?.marks.has_rebuilt_inputs = true;
    Ok(())
}

pub fn start(step: &mut Step<'_>, id: &RunId, sandbox: String) -> Result<(), Refusal> {
    let run = ready(step.pipelines, id)?;
    run.begin_attempt(step.now);
    run.marks.sandbox = run.is_exclusive().then_some(sandbox);
    // `superseded: finish` alone does not say which step deploys.
    if run.may_deploy() && !run.rules.has_irreversible_step {
        step.note_deploy(id)?;
    }
    Ok(())
}

/// Requeues the run under its real rules. The attempt has done nothing, so it does not count.
pub fn resolve(step: &mut Step<'_>, id: &RunId, rules: Rules) -> Result<(), Refusal> {
    let run = started(step.pipelines, id)?;
    (run.rules, run.attempts, run.marks.sandbox) = (rules, run.attempts - 1, None);
    run.started_at.take_if(|_| run.attempts == 0);
    match (run.marks.cancellation.take(), std::mem::take(&mut run.marks.is_wanted_back)) {
        (Some(why), false) => run.end(End::Cancelled(why), step.now),
        _ => run.wait(Wait::Admission(Obstacle::Slot)),
    }
    Ok(())
}

pub fn progress(
    step: &mut Step<'_>,
    id: &RunId,
    phase: Phase,
    node: Option<String>,
) -> Result<(), Refusal> {
    let run = started(step.pipelines, id)?;
    (run.state, run.node) = (State::Started(phase), node);
    Ok(())
}

pub fn irreversible(step: &mut Step<'_>, id: &RunId, name: String) -> Result<(), Refusal> {
    let marks = &mut started(step.pipelines, id)?.marks;
    // The interrupt may still be on its way to the attempt.
    if let Some(why) = &marks.cancellation
        && (marks.irreversible_step.is_none() || !why.lets_deploy_end())
    {
        return Err(Refusal::Cancelled(why.clone()));
    }
    marks.irreversible_step = Some(name);
    step.note_deploy(id)
}

pub fn end(
    step: &mut Step<'_>,
    id: &RunId,
    Ending { verdict, node, is_sandbox_gone, retries }: Ending,
) -> Result<(), Refusal> {
    let run = started(step.pipelines, id)?;
    run.node = run.node.take().or(node);
    run.marks.sandbox.take_if(|_| is_sandbox_gone);
    let record = run.end_attempt(verdict, retries, step.now);
    step.actions.push(Action::SaveAttempt(id.clone(), record));
    if run.may_deploy() && run.status() == Status::Success {
        step.note_deploy(id)?;
    } else if run.rules.fail_fast && run.has_failed() {
        let failed = run.clone();
        let goes_on = |run: &Run| run.marks.cancellation.is_none() || run.marks.is_wanted_back;
        step.cancel(|run| {
            let why = || Cancellation::FailFast { cell: failed.cell.clone() };
            (run.is_sibling_of(&failed) && goes_on(run)).then(why)
        });
    }
    Ok(())
}

pub fn forget_sandbox(step: &mut Step<'_>, id: &RunId, sandbox: &str) -> Result<(), Refusal> {
    let run = step::find(step.pipelines, id)?;
    if !run.has_attempt() {
        run.marks.sandbox.take_if(|known| known == sandbox);
    }
    Ok(())
}
