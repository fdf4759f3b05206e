//! Plans our share of an event's runs, where other aggregators watch the repository too.

use nodewell_workflow::WorkflowFile;

use crate::decide::pipelines::Plan;
use crate::decide::plan::{self, Diff};
use crate::files::Files;
use crate::model::revision::Revision;
use crate::settings::Repo;

#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub repo: &'a Repo,
    /// This aggregator's `--name`.
    pub runner: &'a str,
    pub files: &'a Files,
}

impl Planner<'_> {
    pub fn plan<'w>(
        &self,
        workflows: impl IntoIterator<Item = &'w WorkflowFile>,
        revision: Revision,
        diff: Diff<'_>,
    ) -> Plan {
        let ours: Vec<_> = workflows.into_iter().filter(|file| self.takes(file)).collect();
        let plan = plan::for_event(ours.iter().copied(), revision, diff);
        self.note_mistakes(&plan, &ours);
        plan
    }

    pub fn plan_tick(
        &self,
        workflows: &[WorkflowFile],
        revision: Revision,
        due: &[String],
    ) -> Plan {
        let ours: Vec<_> = workflows.iter().filter(|file| self.takes(file)).collect();
        let plan = plan::for_tick(ours.iter().copied(), revision, due);
        self.note_mistakes(&plan, &ours);
        plan
    }

    /// A run whose file is wrong has no attempt, but its log lists every mistake.
    fn note_mistakes(&self, plan: &Plan, files: &[&WorkflowFile]) {
        for run in plan.runs.iter().filter(|run| run.job.is_none()) {
            let own = files.iter().filter(|file| file.name() == run.workflow);
            own.flat_map(|file| &file.mistakes).for_each(|it| self.files.note(&run.id, it));
        }
    }

    /// A batch that changes nothing is a check of the base, which `paths` must not skip.
    pub fn plan_batch(
        &self,
        workflows: &[WorkflowFile],
        required: &[String],
        revision: Revision,
        changed: Option<Vec<String>>,
    ) -> Plan {
        let changed = changed.as_deref().filter(|paths| !paths.is_empty());
        let diff = changed.map_or(Diff::Unknown, Diff::FromBase);
        self.plan(plan::with_prerequisites(workflows, required), revision, diff)
    }

    fn takes(&self, file: &WorkflowFile) -> bool {
        let (name, workflow, us) = (file.name(), &file.workflow, self.runner);
        if !workflow.is_for_runner(us) {
            let runners = &workflow.runners;
            tracing::info!("{name:?} is for the runners {runners:?}, and our --name is {us:?}");
            return false;
        }
        let other = self.repo.pulls.other_runner(workflow, us);
        other.inspect(|other| tracing::info!("{name:?} is left to {other}")).is_none()
    }
}
