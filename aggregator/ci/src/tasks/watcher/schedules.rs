//! Makes a pipeline on the default branch when a schedule is due.

use std::time::Duration;

use jiff::Timestamp;
use nodewell_git::{Mirror, Refs, Sha};
use nodewell_runner::workflows;
use nodewell_workflow::{Event, WorkflowFile};

use crate::decide::pipelines::Input;
use crate::decide::schedule;
use crate::error::Result;
use crate::model::revision::Revision;
use crate::model::summary::Summary;
use crate::source::planner::Planner;
use crate::store::Database;

/// Caches the default branch's workflows, so that a poll does not read the same commit again.
#[derive(Default)]
pub struct Schedules {
    read_at: Option<Sha>,
    /// The list is empty if no workflow has a schedule.
    files: Vec<WorkflowFile>,
    next: Option<Timestamp>,
}

impl Schedules {
    /// The pushes of `refs` must be recorded first, so that a tick never runs an older commit after
    /// a newer one.
    pub async fn tick(
        &mut self,
        db: &Database,
        planner: Planner<'_>,
        (mirror, refs): (&Mirror, &Refs),
    ) -> Result<()> {
        let head = refs.default_branch.as_ref().and_then(|it| refs.commits.get_key_value(it));
        let Some((full_ref, sha)) = head else { return Ok(()) };
        if self.read_at.as_ref() != Some(sha) {
            let files = workflows::read_commit(mirror, sha).await?;
            let has_schedule = files.iter().any(|file| !file.workflow.on.schedules.is_empty());
            self.files = if has_schedule { files } else { Vec::new() };
            self.read_at = Some(sha.clone());
        }
        let repo = planner.repo.name.clone();
        let old = db.read(|store| store.clocks(&repo))?;
        let (clocks, mut due) = schedule::advance(&self.files, &old, Timestamp::now());
        self.next = clocks.values().map(|clock| clock.next).min();
        if clocks == old {
            return Ok(());
        }
        let open = db.read(|store| store.open_scheduled_runs(&repo))?;
        for workflow in due.extract_if(.., |it| schedule::is_overlapped(it, &open)) {
            tracing::info!("a tick of {workflow:?} is left out, since the last one still runs");
        }
        let revision =
            Revision::of_commit(repo.clone(), Event::Schedule, full_ref.into(), sha.clone());
        let mut plan = planner.plan_tick(&self.files, revision, &due);
        plan.summary = Summary::of_commit(&mirror.author_and_message(sha).await?);
        let saving = db.write(move |write| {
            // A poll that a reload cut short may have saved the same tick since it was read.
            if write.clocks(&repo)? != old {
                return Ok(());
            }
            if !plan.runs.is_empty() {
                write.apply(&repo, &plan.revision.key(), Input::Planned(plan))?;
            }
            write.save_clocks(&repo, &clocks)
        });
        saving.await
    }

    /// `None` if no tick is to come. One that is overdue waits for a poll that works.
    pub fn time_to_next(&self) -> Option<Duration> {
        Timestamp::now().duration_until(self.next?).try_into().ok()
    }
}
