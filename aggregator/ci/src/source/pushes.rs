//! Plans the pushes of one commit, which is read once however many refs point at it.

use std::collections::{BTreeMap, HashMap};

use nodewell_git::{Mirror, Sha};
use nodewell_runner::workflows;
use nodewell_workflow::{Event, WorkflowFile};

use super::planner::Planner;
use crate::decide::pipelines::Plan;
use crate::decide::plan::{self, Diff, Move};
use crate::error::Result;
use crate::model::repository::RefHistory;
use crate::model::revision::Revision;
use crate::model::summary::Summary;

pub struct PushedCommit<'a> {
    mirror: &'a Mirror,
    sha: &'a Sha,
    workflows: Vec<WorkflowFile>,
    summary: Summary,
    asks_to_skip: bool,
    /// The changed paths since each older commit. `None` if that commit is not an ancestor.
    changes: HashMap<Sha, Option<Vec<String>>>,
}

impl<'a> PushedCommit<'a> {
    pub async fn read(mirror: &'a Mirror, sha: &'a Sha) -> Result<Self> {
        let workflows = workflows::read_commit(mirror, sha).await?;
        let commit = match workflows.is_empty() {
            true => Default::default(),
            false => mirror.author_and_message(sha).await?,
        };
        let (summary, asks_to_skip) = (Summary::of_commit(&commit), plan::asks_to_skip(&commit.1));
        Ok(Self { mirror, sha, workflows, summary, asks_to_skip, changes: HashMap::new() })
    }

    pub async fn plan(&mut self, planner: Planner<'_>, push: &Move, history: &RefHistory) -> Plan {
        let (repo, full_ref) = (planner.repo.name.clone(), push.full_ref.clone());
        let revision = Revision::of_commit(repo, Event::Push, full_ref, self.sha.clone());
        if self.workflows.is_empty() {
            tracing::info!("{} has no .nodewell/workflows/*.yml", push.full_ref);
        } else if self.asks_to_skip && !self.is_rollback(push).await {
            tracing::info!("{} starts no run: {} says [skip ci]", push.full_ref, self.sha.short());
            return planner.plan([], revision, Diff::Unknown);
        }
        let mut baselines = Vec::new();
        for file in &self.workflows {
            let trigger = file.workflow.on.find(Event::Push, &push.full_ref);
            let newest = history.newest.get(file.name());
            let Some(newest) = newest.filter(|_| trigger.is_some_and(|it| it.paths.is_some()))
            else {
                continue;
            };
            if !self.changes.contains_key(&newest.sha) {
                let changed = self.mirror.changed_paths(&newest.sha, self.sha).await;
                self.changes.insert(newest.sha.clone(), changed);
            }
            baselines.push((file.name(), &newest.sha));
        }
        let diff = |(name, sha)| Some((name, (sha, self.changes.get(sha)?.as_deref()?)));
        let diffs: BTreeMap<_, _> = baselines.into_iter().filter_map(diff).collect();
        let plan = planner.plan(&self.workflows, revision, Diff::FromNewest(&diffs));
        Plan { summary: self.summary.clone(), ..plan }
    }

    /// A rollback adds no commit, so an old `[skip ci]` must not keep it from deploying.
    async fn is_rollback(&self, push: &Move) -> bool {
        let Some(old) = &push.old else { return false };
        self.mirror.is_reachable(self.sha, old).await.unwrap_or(false)
    }
}
