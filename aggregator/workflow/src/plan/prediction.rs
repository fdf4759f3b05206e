//! Predicts the result of each step's `if` before any step has run.

use crate::expression::{Condition, Status, Work};
use crate::job::Job;
use crate::scope::Scope;
use crate::step::{Call, Prediction};
use crate::variables::Env;

/// What is known within the workflow, or within one `uses`.
struct Level {
    prediction: Prediction,
    inputs: Option<Env>,
}

struct Predictor<'a> {
    scope: &'a Scope<'a>,
    knows_after: bool,
    work: Work,
}

pub fn predict(job: &mut Job, scope: &Scope<'_>, knows_after: bool) {
    let predictor = Predictor { scope, knows_after, work: Work::default() };
    let top = Level {
        prediction: Prediction::Certain,
        inputs: job.event_context.clone().map(|it| it.inputs),
    };
    let mut levels = Vec::<Level>::new();
    for call @ Call { condition, within, .. } in &job.calls {
        let outer = within.and_then(|index| levels.get(index)).unwrap_or(&top);
        let prediction = predictor.prediction(condition.as_ref(), outer);
        levels.push(Level { prediction, inputs: predictor.inputs(call, outer) });
    }
    for step in &mut job.steps {
        let outer = step.within.and_then(|index| levels.get(index)).unwrap_or(&top);
        step.prediction = predictor.prediction(step.condition.as_ref(), outer);
    }
}

impl Predictor<'_> {
    /// `None` if something that is read is not known. Any step may change `env`.
    fn scope<'a>(&'a self, reads: impl Fn(&str) -> bool, level: &'a Level) -> Option<Scope<'a>> {
        static NONE: Env = Env::new();
        let inputs = level.inputs.as_ref().or((!reads("inputs")).then_some(&NONE))?;
        let is_known = !reads("env") && (self.knows_after || !reads("after"));
        is_known.then(|| self.scope.with_inputs(inputs))
    }

    fn inputs(&self, call: &Call, outer: &Level) -> Option<Env> {
        let scope = self.scope(|it| call.with.values().any(|value| value.reads(it)), outer)?;
        scope.render(&call.with, &self.work).ok()
    }

    /// An `if` that cannot be evaluated is left for its step to report.
    fn prediction(&self, condition: Option<&Condition>, outer: &Level) -> Prediction {
        let Some(condition) = condition else { return outer.prediction };
        let own =
            self.scope(|it| condition.reads(it), outer).map_or(Prediction::Possible, |scope| {
                let holds = |status| condition.holds(&scope, status, &self.work).ok();
                let mut statuses = (0..8).map(|bits| Status {
                    success: bits & 1 != 0,
                    failure: bits & 2 != 0,
                    cancelled: bits & 4 != 0,
                });
                match holds(Status::SUCCESS) {
                    Some(true) => Prediction::Certain,
                    _ if statuses.all(|status| holds(status) == Some(false)) => Prediction::Never,
                    _ => Prediction::Possible,
                }
            });
        own.max(outer.prediction)
    }
}
