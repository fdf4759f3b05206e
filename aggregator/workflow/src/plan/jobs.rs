//! The jobs that a file gives for one event.

use crate::file::{Workflow, WorkflowFile};
use crate::inputs::{self, Inputs};
use crate::job::Job;
use crate::matrix::Cell;
use crate::mistake::{Mistake, Place};
use crate::run_condition::RunCondition;
use crate::scope::EventContext;

impl WorkflowFile {
    /// One job for each cell, and at least one. A file with an error gives that error once.
    pub fn jobs(&self, event_context: &EventContext) -> Vec<(Cell, Result<Job, Mistake>)> {
        if let Some(error) = self.first_error() {
            return vec![(Cell::default(), Err(error.clone()))];
        }
        let no_matrix = [Cell::default()];
        let cells =
            if self.workflow.cells.is_empty() { &no_matrix[..] } else { &self.workflow.cells };
        cells
            .iter()
            .map(|cell| (cell.clone(), self.workflow.job_of(&self.path, cell, event_context)))
            .collect()
    }
}

impl Workflow {
    pub(crate) fn job_of(
        &self,
        path: &str,
        cell: &Cell,
        event_context: &EventContext,
    ) -> Result<Job, Mistake> {
        let with = |declared: &Inputs| match inputs::values(declared, &event_context.inputs) {
            Ok(inputs) => Ok(EventContext { inputs, ..event_context.clone() }),
            Err(why) => Err(Place { file: path.to_owned(), line: 1 }.error(why)),
        };
        let mut job = Job { cell: cell.clone(), ..self.job.clone() };
        if let Some((guard, declared)) = &self.guard {
            let (guard, cell) = (guard.clone(), cell.clone());
            job.condition = Some(RunCondition { guard, event_context: with(declared)?, cell });
        }
        let reads_event = job.expressions().any(|it| !it.keys_of("event").is_empty());
        job.varies_by_event = reads_event || !self.inputs.is_empty();
        if job.expressions().next().is_some() || !job.calls.is_empty() || !self.inputs.is_empty() {
            job.event_context = Some(with(&self.inputs)?);
        }
        job.evaluate(None).map(|()| job)
    }
}
