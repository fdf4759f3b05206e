//! Routes an input to its handler, settles the waiting runs, and returns the changes as actions.

use jiff::Timestamp;

use super::input::{Action, Input, Refusal};
use super::step::Step;
use super::{attempts, concurrency, record, requests, settle};
use crate::decide::status;
use crate::model::repository::Repository;
use crate::model::revision::RefKey;
use crate::model::run::{self, Run};

pub fn handle(
    repository: &mut Repository,
    key: &RefKey,
    input: Input,
    now: Timestamp,
) -> Result<Vec<Action>, Refusal> {
    let Repository { counters, is_held, refs, rivals } = repository;
    let state = refs.entry(key.clone()).or_default();
    let (old_counters, old, old_rivals) = (*counters, state.clone(), rivals.clone());
    let mut step = Step {
        counters,
        is_held: *is_held,
        history: &mut state.history,
        pipelines: &mut state.pipelines,
        now,
        actions: Vec::new(),
    };
    let mut jobs = Vec::new();
    match input {
        Input::Planned(plan) => jobs = record::plan(&mut step, plan),
        Input::Deleted(sha) => record::deletion(&mut step, sha),
        Input::Approved(head) => requests::approve(&mut step, &head),
        Input::HoldChanged => {}
        Input::Retry { run, force } => requests::retry(&mut step, &run, force)?,
        Input::Cancel { runs, why } => requests::cancel(&mut step, &runs, &why)?,
        Input::Defer { run, obstacle } => attempts::defer(&mut step, &run, obstacle)?,
        Input::GiveUp { run, end } => attempts::give_up(&mut step, &run, end)?,
        Input::InputsGone { run, workflows } => attempts::rebuild(&mut step, &run, &workflows)?,
        Input::Start { run, sandbox } => attempts::start(&mut step, &run, sandbox)?,
        Input::Resolved { run, rules } => attempts::resolve(&mut step, &run, *rules)?,
        Input::Progress { run, phase, node } => attempts::progress(&mut step, &run, phase, node)?,
        Input::Irreversible { run, step: name } => attempts::irreversible(&mut step, &run, name)?,
        Input::AttemptEnded { run, ending } => attempts::end(&mut step, &run, ending)?,
        Input::SandboxGone { run, sandbox } => attempts::forget_sandbox(&mut step, &run, &sandbox)?,
    }
    settle::all(&mut step);
    concurrency::settle(step.pipelines, rivals);

    let (mut actions, later) = (Vec::new(), step.actions);
    if let Some(new) = state.pipelines.get(old.pipelines.len()) {
        actions.push(Action::AddPipeline(new.clone(), jobs));
    }
    let old_runs = old.pipelines.iter().map(|it| &it.runs[..]).chain([&[][..]]);
    old_runs.zip(&state.pipelines).for_each(|(old, new)| changes(old, &new.runs, &mut actions));
    changes(&old_rivals, rivals, &mut actions);
    actions
        .extend((state.history != old.history).then(|| Action::SaveHistory(state.history.clone())));
    actions.extend((*counters != old_counters).then_some(Action::SaveCounters(*counters)));
    actions.extend(later);
    Ok(actions)
}

/// Derives actions by comparing the states, so that no rule can forget to save or report a run.
/// `old` is empty for a new pipeline.
fn changes(old: &[Run], new: &[Run], actions: &mut Vec<Action>) {
    let changed = old.iter().zip(new).filter(|(old, new)| old != new);
    actions.extend(changed.map(|(_, new)| Action::SaveRun(new.clone())));
    let mut old = run::by_workflow(old);
    for new in run::by_workflow(new) {
        if old.next().is_none_or(|old| old != new && status::is_news(old, new)) {
            actions.push(Action::Report(new[0].id.clone()));
        }
    }
}
