//! A pipeline: one numbered event in a repository, and the runs that it owns.

use jiff::Timestamp;

use super::ids::PipelineId;
use super::revision::Revision;
use super::run::Run;
use super::state::{Pass, Status};

#[derive(Clone, Debug, PartialEq)]
pub struct Pipeline {
    pub id: PipelineId,
    /// It counts from 1 in each repository.
    pub number: u64,
    pub revision: Revision,
    pub created_at: Timestamp,
    /// Each comes after those that it waits for.
    pub runs: Vec<Run>,
}

impl Pipeline {
    /// It is `success` only once every run has passed.
    pub fn status(&self) -> Status {
        if self.runs.iter().any(Run::is_pending) {
            let is_running = self.runs.iter().any(|run| run.status() == Status::Running);
            return if is_running { Status::Running } else { Status::Queued };
        }
        let has = |status| self.runs.iter().any(|run| run.status() == status);
        match [Status::Failure, Status::Error, Status::Cancelled].into_iter().find(|it| has(*it)) {
            Some(worst) => worst,
            None if self.runs.iter().all(Run::has_passed) => Status::Success,
            None => Status::Skipped,
        }
    }

    /// The attempts whose artifacts the run gets, each with its workflow's name.
    pub(crate) fn inputs_of(&self, run: &Run) -> Vec<(String, Pass)> {
        let suppliers = self.runs.iter().filter(|it| run.rules.after.contains(&it.workflow));
        suppliers.filter_map(|it| Some((it.workflow.clone(), it.pass()?))).collect()
    }
}
