//! Hands an input to the part that knows it, settles what follows, and says what has changed.

use std::collections::HashMap;

use jiff::Timestamp;

use super::input::{Action, Input, Refusal};
use super::step::Step;
use super::{attempts, record, requests, settle};
use crate::model::pipeline::Pipeline;
use crate::model::repository::Repository;
use crate::model::revision::RefKey;
use crate::model::run::Run;
use crate::model::state::Status;

pub fn handle(
    repository: &mut Repository,
    key: &RefKey,
    input: Input,
    now: Timestamp,
) -> Result<Vec<Action>, Refusal> {
    let Repository { counters, is_held, refs } = repository;
    let state = refs.entry(key.clone()).or_default();
    let (old_counters, old) = (*counters, state.clone());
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
        Input::Resolved { run, rules } => attempts::resolve(&mut step, &run, rules)?,
        Input::Progress { run, phase, node } => attempts::progress(&mut step, &run, phase, node)?,
        Input::Irreversible { run, step: name } => attempts::irreversible(&mut step, &run, name)?,
        Input::AttemptEnded { run, ending } => attempts::end(&mut step, &run, ending)?,
        Input::SandboxGone { run, sandbox } => attempts::forget_sandbox(&mut step, &run, &sandbox)?,
    }
    settle::all(&mut step);

    let (mut actions, later) = (Vec::new(), step.actions);
    if let Some(new) = state.pipelines.get(old.pipelines.len()) {
        actions.push(Action::AddPipeline(new.clone(), jobs));
    }
    actions.extend(changes(&old.pipelines, &state.pipelines));
    actions
        .extend((state.history != old.history).then(|| Action::SaveHistory(state.history.clone())));
    actions.extend((*counters != old_counters).then_some(Action::SaveCounters(*counters)));
    actions.extend(later);
    Ok(actions)
}

/// They are read from the state, so that no rule can forget to save a run or to report it.
fn changes(old: &[Pipeline], new: &[Pipeline]) -> Vec<Action> {
    let old: HashMap<_, _> = old.iter().flat_map(|it| &it.runs).map(|run| (&run.id, run)).collect();
    let mut actions = Vec::new();
    for run in new.iter().flat_map(|pipeline| &pipeline.runs) {
        let old = old.get(&run.id);
        if old.is_some_and(|old| *old != run) {
            actions.push(Action::SaveRun(run.clone()));
        }
        if old.is_none_or(|old| is_news(old, run)) {
            actions.push(Action::Report(run.id.clone()));
        }
    }
    actions
}

/// The status of a running run has no reason in it.
fn is_news(old: &Run, new: &Run) -> bool {
    old.state != new.state && (old.status(), new.status()) != (Status::Running, Status::Running)
}
