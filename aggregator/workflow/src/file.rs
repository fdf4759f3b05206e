//! A workflow file as it was read.

use crate::inputs::{self, InputError, Inputs};
use crate::job::Job;
use crate::matrix::Cell;
use crate::mistake::{Mistake, Severity};
use crate::run_condition::Guard;
use crate::trigger::Triggers;
use crate::variables::Env;

#[derive(Clone, Debug)]
pub struct WorkflowFile {
    pub path: String,
    /// The paths of the shared steps that it uses, also through others.
    pub shared: Vec<String>,
    /// If the file has an error, only the job's name, `on` and `runners` are valid.
    pub workflow: Workflow,
    pub mistakes: Vec<Mistake>,
}

/// A job, with when, how often and by whom it is run.
#[derive(Clone, Debug, Default)]
pub struct Workflow {
    pub on: Triggers,
    pub inputs: Inputs,
    pub runners: Vec<String>,
    /// `queue: first`: it must pass on a pull before the pull enters a batch.
    pub is_preflight: bool,
    /// Empty without a matrix.
    pub(crate) cells: Vec<Cell>,
    /// Its `if`, with the inputs of the file that has it.
    pub(crate) guard: Option<(Guard, Inputs)>,
    /// No expression in it is evaluated. [`WorkflowFile::jobs`] gives what is run.
    pub job: Job,
}

impl WorkflowFile {
    pub fn name(&self) -> &str {
        &self.workflow.job.name
    }

    pub fn first_error(&self) -> Option<&Mistake> {
        self.mistakes.iter().find(|mistake| mistake.severity == Severity::Error)
    }

    /// Whether a changed path is the file, one of its shared steps, or the submodule that holds
    /// one.
    pub fn is_among(&self, changed: &[String]) -> bool {
        let covers = |changed: &String, own: &String| {
            own.strip_prefix(changed).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        changed.iter().any(|it| *it == self.path || self.shared.iter().any(|own| covers(it, own)))
    }
}

impl Workflow {
    pub fn is_for_runner(&self, name: &str) -> bool {
        self.runners.is_empty() || self.runners.iter().any(|runner| runner == name)
    }

    /// Checks the inputs of a start by hand.
    pub fn check_inputs(&self, given: &Env) -> Result<(), InputError> {
        inputs::check(&self.inputs, given)
    }

    /// A pull's base says whether and where a required workflow runs.
    pub fn take_gate_of(&mut self, Self { on, runners, is_preflight, guard, .. }: Self) {
        (self.on, self.runners, self.is_preflight, self.guard) = (on, runners, is_preflight, guard);
    }
}
