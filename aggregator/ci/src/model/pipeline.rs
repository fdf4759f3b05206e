//! A pipeline: one numbered event in a repository, and the runs that it owns.

use jiff::Timestamp;

use super::ids::PipelineId;
use super::revision::Revision;
use super::run::{self, Run};
use super::state::{Pass, Status};

#[derive(Clone, Debug, PartialEq)]
pub struct Pipeline {
    pub id: PipelineId,
    /// Numbers start at 1 in each repository.
    pub number: u64,
    pub revision: Revision,
    pub created_at: Timestamp,
    /// Each run comes after those that it waits for, and the cells of a workflow are adjacent.
    pub runs: Vec<Run>,
}

impl Pipeline {
    pub fn status(&self) -> Status {
        joint_status(&self.runs)
    }

    /// The runs of each workflow, with their joint status.
    pub fn workflows(&self) -> impl Iterator<Item = (&[Run], Status)> {
        run::by_workflow(&self.runs).map(|cells| match joint_status(cells) {
            _ if cells.iter().all(|run| run.status() == Status::Skipped) => {
                (cells, Status::Skipped)
            }
            status => (cells, status),
        })
    }

    /// The runs in `run`'s `after`, each with the passing attempt that supplies its artifacts.
    pub(crate) fn inputs_of(&self, run: &Run) -> Vec<(&Run, Pass)> {
        let suppliers = self.runs.iter().filter(|it| run.rules.after.contains(&it.workflow));
        suppliers.filter_map(|it| Some((it, it.pass()?))).collect()
    }
}

/// The status is `success` only once every run has passed.
fn joint_status(runs: &[Run]) -> Status {
    let has = |status| runs.iter().any(|run| run.status() == status);
    if runs.iter().any(Run::is_pending) {
        return if has(Status::Running) { Status::Running } else { Status::Queued };
    }
    match [Status::Failure, Status::Error, Status::Cancelled].into_iter().find(|it| has(*it)) {
        Some(worst) => worst,
        None if runs.iter().all(Run::has_passed) => Status::Success,
        None => Status::Skipped,
    }
}
