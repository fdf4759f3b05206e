//! Evaluates an attempt's steps in order: which of them run, and with which variables.

use std::collections::BTreeSet;

use super::exports::{Imports, imports};
use crate::after::{After, ExportConflict};
use crate::expression::{Condition, Status, Work};
use crate::job::Job;
use crate::mistake::Mistake;
use crate::scope::{Scope, Templates};
use crate::step::Step;
use crate::variables::Env;

#[derive(Clone)]
pub struct StepEvaluator<'a> {
    job: &'a Job,
    after: &'a After,
    /// Exports, inputs and the cell's values. Any `env` wins over them.
    given: Env,
    withheld: BTreeSet<String>,
    /// The job's `env`, and what steps have set.
    env: Env,
    top: Level,
    /// One entry for each `uses`: `None` until it is reached, and `Some(None)` if its `if` skipped
    /// it.
    calls: Vec<Option<Option<Level>>>,
    is_cancelled: bool,
}

/// The workflow's own steps, or those of one `uses`, which has a status of its own.
#[derive(Clone, Default)]
struct Level {
    inputs: Env,
    /// The `env` of this `uses` step and of the enclosing ones.
    env: Env,
    has_failed: bool,
    is_stopped: bool,
}

/// What a step and a `uses` have in common.
struct Entry<'a> {
    condition: Option<&'a Condition>,
    env: &'a Env,
    env_templates: &'a Templates,
}

impl<'a> StepEvaluator<'a> {
    /// The job is one that [`Job::with_after`] gave.
    pub fn new(job: &'a Job, after: &'a After) -> Result<Self, ExportConflict> {
        let inputs = job.event_context.as_ref().map(|it| it.inputs.clone()).unwrap_or_default();
        let own: Env = inputs.clone().into_iter().chain(job.cell.values.clone()).collect();
        let Imports { variables: mut given, withheld } = imports(job, after, &own)?;
        given.extend(own);
        Ok(Self {
            job,
            after,
            given,
            withheld,
            env: job.env.clone(),
            top: Level { inputs, ..Level::default() },
            calls: job.calls.iter().map(|_| None).collect(),
            is_cancelled: false,
        })
    }

    /// The exports that the steps do not get, since the job has secrets and did not ask for them.
    pub fn withheld(&self) -> impl Iterator<Item = &str> {
        self.withheld.iter().map(String::as_str)
    }

    /// The step's variables, or `None` if it is left out.
    pub fn enter(&mut self, step: &Step) -> Result<Option<Env>, Mistake> {
        self.reach(step.within)?;
        let Some(level) = self.level(step.within) else { return Ok(None) };
        let Step { condition, env, env_templates, .. } = step;
        let entry = Entry { condition: condition.as_ref(), env, env_templates };
        let Some(own) = self.admit(&entry, level)? else { return Ok(None) };
        let mut variables = self.variables();
        variables.extend(level.env.clone());
        variables.extend(step.within.iter().flat_map(|_| level.inputs.clone()).chain(own));
        Ok(Some(variables))
    }

    /// The variables that every step gets.
    pub fn variables(&self) -> Env {
        self.given.clone().into_iter().chain(self.env.clone()).collect()
    }

    /// Records what a step has set for the later ones.
    pub fn set(&mut self, variables: Env) {
        self.env.extend(variables);
    }

    /// Notes that the step failed. `false` if a `continue_on_error` excuses the failure.
    pub fn fail(&mut self, step: &Step) -> bool {
        let (mut within, mut is_excused) = (step.within, step.continue_on_error);
        while let (Some(index), false) = (within, is_excused) {
            if let Some(Some(level)) = &mut self.calls[index] {
                level.has_failed = true;
            }
            (within, is_excused) =
                (self.job.calls[index].within, self.job.calls[index].continue_on_error);
        }
        self.top.has_failed |= !is_excused;
        !is_excused
    }

    /// Marks the run as failed, regardless of any `continue_on_error`.
    pub fn abandon(&mut self) {
        self.levels().for_each(|level| level.has_failed = true);
    }

    pub fn cancel(&mut self) {
        self.is_cancelled = true;
        self.levels().for_each(|level| level.is_stopped = true);
    }

    fn levels(&mut self) -> impl Iterator<Item = &mut Level> {
        self.calls.iter_mut().flatten().flatten().chain([&mut self.top])
    }

    fn level(&self, within: Option<usize>) -> Option<&Level> {
        within.map_or(Some(&self.top), |index| self.calls[index].as_ref()?.as_ref())
    }

    /// A `uses` is evaluated once, before the first of its steps.
    fn reach(&mut self, within: Option<usize>) -> Result<(), Mistake> {
        let Some(index) = within.filter(|index| self.calls[*index].is_none()) else {
            return Ok(());
        };
        let call = &self.job.calls[index];
        self.calls[index] = Some(None);
        self.reach(call.within)?;
        let Some(outer) = self.level(call.within) else { return Ok(()) };
        let entry = Entry {
            condition: call.condition.as_ref(),
            env: &call.env,
            env_templates: &call.env_templates,
        };
        let Some(own) = self.admit(&entry, outer)? else { return Ok(()) };
        let inputs = self.render(&call.with, outer, &own)?;
        let env = outer.env.clone().into_iter().chain(own).collect();
        self.calls[index] = Some(Some(Level { inputs, env, ..Level::default() }));
        Ok(())
    }

    /// The entry's own variables, if it runs. They are evaluated after its `if`, unless the `if`
    /// reads `env`.
    fn admit(&self, entry: &Entry<'_>, level: &Level) -> Result<Option<Env>, Mistake> {
        let own = || {
            let evaluated = self.render(entry.env_templates, level, &Env::new())?;
            Ok::<Env, Mistake>(entry.env.clone().into_iter().chain(evaluated).collect())
        };
        let success = !level.has_failed && !level.is_stopped;
        let status = Status { success, failure: level.has_failed, cancelled: self.is_cancelled };
        let holds = match entry.condition {
            Some(condition) if success || condition.expression.has_status_function() => {
                let own = if condition.reads("env") { own()? } else { Env::new() };
                self.evaluate(level, &own, |scope, work| condition.holds(scope, status, work))?
            }
            _ => success,
        };
        holds.then(own).transpose()
    }

    fn render(&self, templates: &Templates, level: &Level, own: &Env) -> Result<Env, Mistake> {
        self.evaluate(level, own, |scope, work| scope.render(templates, work))
    }

    /// A job with no event context has no expression.
    fn evaluate<T: Default>(
        &self,
        level: &Level,
        own: &Env,
        evaluate: impl FnOnce(&Scope<'_>, &Work) -> Result<T, Mistake>,
    ) -> Result<T, Mistake> {
        let Some(event_context) = &self.job.event_context else { return Ok(T::default()) };
        let env: Env = [&self.env, &level.env, own].into_iter().flat_map(Env::clone).collect();
        let scope = Scope::new(event_context, &self.job.cell, Some(self.after));
        evaluate(&scope.with_inputs(&level.inputs).with_env(&env), &Work::default())
    }
}
