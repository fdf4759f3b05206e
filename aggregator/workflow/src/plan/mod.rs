//! From a workflow to its jobs, and from a job to the variables of each step that runs.
//!
//! An expression is evaluated at the first of three moments at which all that it reads is known:
//! when the pipeline is planned, when an attempt begins, or when its step is next.

mod exports;
mod jobs;
mod prediction;
mod settings;
mod step_evaluator;
#[cfg(test)]
mod tests;

pub use self::step_evaluator::StepEvaluator;
