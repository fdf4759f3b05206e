//! Tries a workflow on a made-up pull, to find before a push what only evaluation shows.

use std::collections::BTreeMap;

use super::reader::Reader;
use crate::expression::Work;
use crate::file::Workflow;
use crate::job::Job;
use crate::matrix::Cell;
use crate::mistake::{Place, Severity};
use crate::scope::{CONTEXTS, EventContext, Scope};
use crate::trigger::Event;

const PULL_REF: &str = "refs/pull/1/head";

fn pull() -> EventContext {
    let (repo, full_ref, sha) = ("a/b".to_owned(), PULL_REF.to_owned(), "0".repeat(40));
    EventContext {
        event: Event::Pull,
        repo,
        full_ref,
        sha,
        pull: Some("1".to_owned()),
        inputs: BTreeMap::new(),
    }
}

/// A setting that reads only the matrix must be valid in every cell.
pub fn check_cells(reader: &mut Reader, Workflow { job, cells, .. }: &Workflow) {
    let (event_context, work, no_matrix) = (pull(), Work::default(), [Cell::default()]);
    let cells = if cells.is_empty() { &no_matrix[..] } else { cells };
    let mut scratch = Job { services: job.services.clone(), ..Job::default() };
    for formula in &job.formulas {
        if CONTEXTS.iter().any(|context| *context != "matrix" && formula.template.reads(context)) {
            continue;
        }
        let failure = |cell: &Cell| {
            let mut mistake =
                scratch.apply(formula, &Scope::new(&event_context, cell, None), &work).err()?;
            if !cell.name.is_empty() {
                mistake.message += &format!(", in the cell {}", cell.name);
            }
            Some(mistake)
        };
        cells.iter().find_map(failure).into_iter().for_each(|mistake| reader.note(mistake));
    }
}

/// Warns of a required secret that a pull would reach. `required_at` has the workflow's required
/// secrets, then each step's.
pub fn check_required(
    reader: &mut Reader,
    workflow: &Workflow,
    required_at: (&BTreeMap<String, Place>, &[BTreeMap<String, Place>]),
) {
    let (of_workflow, of_steps) = required_at;
    if workflow.on.pull.is_none()
        || (of_workflow.is_empty() && of_steps.iter().all(BTreeMap::is_empty))
    {
        return;
    }
    let cell = workflow.cells.first().cloned().unwrap_or_default();
    let Ok(job) = workflow.job_of("", &cell, &pull()) else { return };
    let condition =
        job.condition.as_ref().filter(|it| !it.reads_after() && !it.has_status_function());
    if condition.is_some_and(|it| it.holds(&BTreeMap::new()) == Ok(false)) {
        return;
    }
    let reached = job.steps.iter().zip(of_steps).filter(|(step, _)| step.runs_on(PULL_REF, true));
    let required =
        reached.flat_map(|(step, own)| if step.secrets.is_some() { own } else { of_workflow });
    for (name, place) in required.collect::<BTreeMap<_, _>>() {
        let advice = "a pull gets no secret without the operator's grant, and would end as `error`; \
                      keep pulls from its step with `if: event != 'pull'`";
        reader.note(
            place.mistake(Severity::Warning, format_args!("{name} is required, but {advice}")),
        );
    }
}
