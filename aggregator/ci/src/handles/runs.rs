//! Pipelines and runs, for people: seeing them, and retry, cancel, start and resume.

use jiff::Timestamp;
use nodewell_base::alarm::{AlarmKind, Alarms};
use nodewell_runner::workflows;
use nodewell_workflow::{Env, Event, Job};

use super::executor::ExecutorState;
use super::live::LiveAttempts;
use super::pushes::Pushes;
use super::repos::Repos;
use crate::decide::pipelines::{Input, Plan, Refusal};
use crate::decide::plan;
use crate::decide::usage::{self, Hint};
use crate::error::{Error, Result};
use crate::model::action::{Action, Actor, Verb};
use crate::model::attempt::AttemptRecord;
use crate::model::ids::{PipelineId, RepoName, RunId};
use crate::model::pipeline::Pipeline;
use crate::model::revision::Revision;
use crate::model::run::Run;
use crate::model::state::{Cancellation, Status};
use crate::model::summary::Summary;
use crate::source::planner::Planner;
use crate::store::{Database, Filter, Store};

#[derive(Clone)]
pub struct Runs {
    pub(crate) db: Database,
    pub(crate) repos: Repos,
    pub(crate) live: LiveAttempts,
    pub(crate) executor: ExecutorState,
    pub(crate) alarms: Alarms,
}

/// What waits for `nodewell resume`.
pub struct Held {
    pub since: Timestamp,
    pub reason: String,
    /// The waiting runs that may deploy, oldest first.
    pub runs: Vec<Run>,
    /// Statuses, comments and merges that the forges are yet to be told.
    pub messages: u32,
    pub queued_pulls: usize,
}

impl Runs {
    pub fn get(&self, id: &RunId) -> Result<Run> {
        self.db.read(|store| store.run(id))?.ok_or_else(|| Refusal::NoSuchRun(id.clone()).into())
    }

    /// Newest first, from just after the run `after`.
    pub fn list(&self, filter: &Filter, after: Option<&RunId>, limit: usize) -> Result<Vec<Run>> {
        self.db.read(|store| store.list(filter, after, limit))
    }

    pub fn pipeline(&self, id: &PipelineId) -> Result<Pipeline> {
        let found = self.db.read(|store| store.pipeline(id))?;
        found.ok_or_else(|| Error::NotFound(format!("there is no pipeline {id:?}")))
    }

    /// Newest first, from just after the pipeline `after`.
    pub fn pipelines(
        &self,
        repos: Option<&[RepoName]>,
        after: Option<&PipelineId>,
        limit: usize,
    ) -> Result<Vec<Pipeline>> {
        self.db.read(|store| store.pipelines(repos, after, limit))
    }

    pub fn attempts(&self, run: &Run) -> Result<Vec<AttemptRecord>> {
        let mut attempts = self.db.read(|store| {
            let with_report = |attempt: AttemptRecord| {
                Ok(AttemptRecord { report: store.report(&run.id, attempt.number)?, ..attempt })
            };
            store.attempts(&run.id)?.into_iter().map(with_report).collect::<Result<Vec<_>>>()
        })?;
        if run.has_attempt() && attempts.iter().all(|ended| ended.number != run.attempts) {
            let report = self.live.report(&run.id).unwrap_or_default();
            attempts.push(AttemptRecord { report, ..run.last_attempt() });
        }
        Ok(attempts)
    }

    /// `None` if the run's file had an error, or if the first release recorded the run.
    pub fn job(&self, run: &RunId) -> Result<Option<Job>> {
        self.db.read(|store| store.job(run))
    }

    /// Oldest first.
    pub fn actions(&self, run: &RunId) -> Result<Vec<Action>> {
        self.db.read(|store| store.actions(run))
    }

    /// Hints on the size that the run asked for, from the last passing runs of its workflow.
    pub fn hints(&self, run: &Run) -> Result<Vec<Hint>> {
        let size = self.attempts(run)?.iter().rev().find_map(|attempt| attempt.report.size);
        let Some(size) = size else { return Ok(Vec::new()) };
        Ok(usage::hints(size, &self.db.read(|store| store.measured(run, usage::RUNS_CONSIDERED))?))
    }

    /// Newest first, and without their reports.
    pub fn attempts_on(&self, node: &str, limit: usize) -> Result<Vec<(Run, AttemptRecord)>> {
        self.db.read(|store| store.attempts_on(node, limit))
    }

    pub fn count_by_status(&self, repos: Option<&[RepoName]>) -> Result<Vec<(Status, u32)>> {
        self.db.read(|store| store.count_by_status(repos))
    }

    pub fn credential_expiry(&self) -> Option<Timestamp> {
        self.executor.credential_expiry()
    }

    /// `force` lets a deploy follow the newer one that has replaced it.
    pub async fn retry(&self, id: &RunId, force: bool, by: Actor) -> Result<Run> {
        let Run { id: run, revision: Revision { repo, .. }, .. } = self.get(id)?;
        if self.repos.find(&repo).is_err() {
            return Err(Error::Refused(format!("{repo} is no longer watched")));
        }
        self.act(Input::Retry { run, force }, Verb::Retry, by).await
    }

    /// A run that has started ends a moment later, once its step is dead and `stop` has run.
    pub async fn cancel(&self, id: &RunId, by: Actor) -> Result<Run> {
        let why = match by.clone() {
            Actor::Operator => Cancellation::ByOperator,
            Actor::Person(name) => Cancellation::ByPerson { name },
        };
        self.act(Input::Cancel { runs: vec![id.clone()], why }, Verb::Cancel, by).await
    }

    async fn act(&self, input: Input, verb: Verb, by: Actor) -> Result<Run> {
        let acting = self.db.write(move |write| {
            let run = write.apply_to_run(input)?;
            write.record_action(&run.id, verb, &by).map(|()| run)
        });
        acting.await
    }

    /// Makes a pipeline on the tip of a ref, of the workflow and all that it waits for.
    /// Gives the workflow's run, or that of its first cell.
    pub async fn start(
        &self,
        repo: &str,
        (workflow, inputs): (&str, &Env),
        ref_name: Option<&str>,
        by: Actor,
    ) -> Result<Run> {
        let (settings, repo) = self.repos.find(repo)?;
        let (files, runner) = (&self.repos.files, &*settings.runs.name);
        let (mirror, wakeups) = (&files.mirror(&repo), self.repos.wakeups.of(&repo.name));
        let _fetching = wakeups.fetching.lock().await;
        let planner = Planner { repo: &repo, runner, files };
        let refs = Pushes { db: &self.db, planner, mirror }.fetch_and_record().await?;

        let ref_name = ref_name.or(refs.likeliest_branch()).unwrap_or("HEAD");
        let missing =
            || Error::NotFound(format!("{} has no branch or tag {ref_name:?}", repo.name));
        let (full_ref, sha) = refs.find(ref_name).ok_or_else(missing)?;
        let found = workflows::read_commit(mirror, &sha).await?;
        let summary = Summary::of_commit(&mirror.author_and_message(&sha).await?);
        let revision = Revision::of_commit(repo.name, Event::Asked, full_ref.into(), sha);
        let plan = plan::for_start(&found, revision.clone(), (workflow, inputs), runner)?;
        let run = plan.runs.iter().find(|run| run.workflow == workflow);
        let run = run.expect("the named workflow has a run").id.clone();
        let starting = self.db.write(move |write| {
            let runs: Vec<_> = plan.runs.iter().map(|run| run.id.clone()).collect();
            write.apply(
                &revision.repo,
                &revision.key(),
                Input::Planned(Plan { summary, ..plan }),
            )?;
            runs.iter().try_for_each(|run| write.record_action(run, Verb::Start, &by))
        });
        starting.await?;
        self.get(&run)
    }

    /// `None` unless the aggregator holds work back after a restore.
    pub fn held(&self) -> Result<Option<Held>> {
        self.db.read(held)
    }

    /// Ends the hold, and returns what was held.
    pub async fn resume(&self) -> Result<Held> {
        let released = self.db.write(|write| {
            let nothing = || Error::Refused("nothing is held: there was no restore".to_owned());
            let held = held(write)?.ok_or_else(nothing)?;
            write.end_hold()?;
            write.settle_all()?;
            Ok(held)
        });
        let released = released.await?;
        self.alarms.clear(AlarmKind::Restored);
        self.repos.names().iter().for_each(|repo| self.repos.wakeups.poll(repo));
        Ok(released)
    }
}

fn held(store: &Store) -> Result<Option<Held>> {
    let Some(hold) = store.hold()? else { return Ok(None) };
    Ok(Some(Held {
        since: hold.since,
        reason: hold.cause.to_string(),
        runs: store.unready_runs()?.into_iter().filter(Run::may_deploy).collect(),
        messages: store.count_outgoing(None)?,
        queued_pulls: store
            .all_branch_states()?
            .iter()
            .map(|(.., queue)| queue.candidates.len())
            .sum(),
    }))
}
