//! Every call that a route, a page or a metric makes into `ci`, in the API's own types.

mod convert;
mod repos;
mod scope;
mod scripts;
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use jiff::Timestamp;
use nodewell_ci::{EntryId, Filter, Handles, LogTimes, PipelineId, RunId, Stored};
use nodewell_forge::webhook::Delivery;
use nodewell_runner::bucket::Bucket;

use self::convert::all;
pub use self::repos::{RepoFacts, RepoTests};
use crate::api::attempts::{Attempt, Remark};
use crate::api::pipelines::{HoldAnswer, Pipeline, PipelineFilter};
use crate::api::placement::{NodePlacement, Placement};
use crate::api::queue::{Added, Addition, Entry, Queue, Removal};
use crate::api::refs::full_names;
use crate::api::repos::Repo;
use crate::api::runs::{Action, NewRun, Run, RunDetail, RunFilter};
use crate::api::secrets::Grant;
use crate::api::status::Status;
use crate::api::viewer::Viewer;
use crate::api::{ApiError, ApiResult, Page, Paging};

#[derive(Clone)]
pub struct CiBridge {
    pub handles: Handles,
    pub state_dir: Arc<Path>,
    /// The bridge gives only the runs, pipelines, queue entries and repositories that this viewer
    /// may see.
    pub viewer: Arc<Viewer>,
}

pub struct StatusCounts(Vec<(nodewell_ci::Status, u32)>);

impl StatusCounts {
    pub fn of(&self, status: Status) -> u32 {
        self.0.iter().find(|(counted, _)| *counted == status.into()).map_or(0, |it| it.1)
    }
}

/// Repositories and settings.
impl CiBridge {
    pub fn state_dir(&self) -> &Path {
        &self.state_dir
    }

    pub fn bucket(&self) -> Option<Bucket> {
        self.handles.repos.bucket()
    }

    pub fn has_repos(&self) -> bool {
        !self.repo_names().is_empty()
    }

    pub fn repo_names(&self) -> Vec<String> {
        self.repos().into_iter().map(|repo| repo.name).collect()
    }

    pub fn repos(&self) -> Vec<Repo> {
        let repos = &self.handles.repos;
        let describe =
            |name| Repo { last_webhook_at: repos.last_webhook(&name), name: name.to_string() };
        repos.names().into_iter().filter(|name| self.may_read(name)).map(describe).collect()
    }

    /// Gives the name of the watched repository of that name or URL, else what was given.
    pub fn repo_name(&self, given: String) -> String {
        self.handles.repos.name_of(&given).to_string()
    }

    pub async fn credential_expiry(&self) -> Option<Timestamp> {
        self.handles.runs.credential_expiry()
    }

    pub async fn grants(&self, repo: Option<&str>) -> ApiResult<Vec<Grant>> {
        Ok(all(self.handles.repos.grants(repo).await?))
    }

    /// Gives whether a watched repository's secret signed the delivery.
    pub async fn take_webhook(&self, delivery: &Delivery<'_>) -> bool {
        self.handles.repos.take_webhook(delivery)
    }
}

/// Runs.
impl CiBridge {
    async fn find(&self, id: &str) -> ApiResult<nodewell_ci::Run> {
        let run =
            Some(self.handles.runs.get(&id.into())?).filter(|it| self.may_read(&it.revision.repo));
        run.ok_or_else(|| ApiError::not_found(format!("there is no run {id:?}")))
    }

    pub async fn run(&self, id: &str) -> ApiResult<Run> {
        Ok(self.find(id).await?.into())
    }

    /// The path of the log, whose file may not exist yet. `None` if the log is gone.
    pub async fn log(&self, id: &str) -> ApiResult<Option<PathBuf>> {
        Ok(match self.handles.results.log(&self.find(id).await?) {
            Stored::At(path) => Some(path),
            Stored::None | Stored::Gone => None,
        })
    }

    /// The archive of one attempt, or of the last. `None` if it made no artifacts.
    pub async fn artifacts(&self, id: &str, attempt: Option<u32>) -> ApiResult<Option<PathBuf>> {
        match self.handles.results.artifacts(&self.find(id).await?, attempt)? {
            Stored::At(path) => Ok(Some(path)),
            Stored::None => Ok(None),
            Stored::Gone => Err(ApiError::not_found(
                "the artifacts are gone: they were removed to stay within --results-max, \
                 or lost in a restore",
            )),
        }
    }

    pub async fn attempts(&self, id: &str) -> ApiResult<(Run, Vec<Attempt>)> {
        let run = self.find(id).await?;
        let mut attempts: Vec<Attempt> = all(self.handles.runs.attempts(&run)?);
        if let Some(job) = self.handles.runs.job(&run.id)? {
            attempts.iter_mut().flat_map(|it| &mut it.steps).for_each(|it| scripts::fill(it, &job));
        }
        Ok((run.into(), attempts))
    }

    pub async fn log_times(&self, id: &str) -> ApiResult<LogTimes> {
        Ok(self.handles.results.log_times(&self.find(id).await?.id))
    }

    pub async fn actions(&self, id: &str) -> ApiResult<Vec<Action>> {
        Ok(all(self.handles.runs.actions(&self.find(id).await?.id)?))
    }

    pub async fn hints(&self, id: &str) -> ApiResult<Vec<Remark>> {
        Ok(all(self.handles.runs.hints(&self.find(id).await?)?))
    }

    pub async fn detail(&self, id: &str) -> ApiResult<RunDetail> {
        let (run, attempt_history) = self.attempts(id).await?;
        let last = attempt_history.last().filter(|_| run.cause.is_some());
        let evidence = last.map(|attempt| attempt.evidence.clone()).unwrap_or_default();
        let (hints, actions) = (self.hints(id).await?, self.actions(id).await?);
        Ok(RunDetail { run, evidence, hints, attempt_history, actions })
    }

    /// The newest come first.
    pub async fn runs(&self, filter: RunFilter, paging: &Paging) -> ApiResult<Page<Run>> {
        let after = paging.cursor().map(RunId::from);
        if let Some(id) = &after {
            self.find(id).await.map_err(bad_cursor)?;
        }
        let RunFilter { repo, ref_name, workflow, status, node, q } = filter;
        let full_ref = match ref_name {
            Some(name) => Some(self.resolve_ref(repo.as_deref(), name).await?),
            None => None,
        };
        let (repos, search) = (self.listable(repo.as_deref()), q.unwrap_or_default());
        let filter =
            Filter { repos, full_ref, workflow, status: status.map(Into::into), node, search };
        let runs = self.handles.runs.list(&filter, after.as_ref(), paging.fetch_size())?;
        Ok(paging.cut(all(runs), |run: &Run| run.id.clone()))
    }

    /// Gives the first ref of that name that has runs, since the ref itself may be gone.
    async fn resolve_ref(&self, repo: Option<&str>, name: String) -> ApiResult<String> {
        for full_ref in full_names(&name) {
            let repos = self.listable(repo);
            let filter = Filter { repos, full_ref: Some(full_ref.clone()), ..Filter::default() };
            if !self.handles.runs.list(&filter, None, 1)?.is_empty() {
                return Ok(full_ref);
            }
        }
        Ok(name)
    }

    pub async fn status_counts(&self) -> ApiResult<StatusCounts> {
        Ok(StatusCounts(self.handles.runs.count_by_status(self.listable(None).as_deref())?))
    }

    pub async fn start(&self, new: NewRun) -> ApiResult<Run> {
        let NewRun { repo, workflow, ref_name, inputs } = new;
        self.require_write(&repo)?;
        let (runs, by) = (&self.handles.runs, self.actor());
        Ok(runs.start(&repo, (&workflow, &inputs), ref_name.as_deref(), by).await?.into())
    }

    pub async fn retry(&self, id: &str, force: bool) -> ApiResult<Run> {
        self.require_write(&self.find(id).await?.revision.repo)?;
        Ok(self.handles.runs.retry(&id.into(), force, self.actor()).await?.into())
    }

    pub async fn cancel(&self, id: &str) -> ApiResult<Run> {
        self.require_write(&self.find(id).await?.revision.repo)?;
        Ok(self.handles.runs.cancel(&id.into(), self.actor()).await?.into())
    }
}

/// Pipelines.
impl CiBridge {
    pub async fn pipeline(&self, id: &str) -> ApiResult<Pipeline> {
        let found = Some(self.handles.runs.pipeline(&id.into())?);
        let found = found.filter(|it| self.may_read(&it.revision.repo)).map(Into::into);
        found.ok_or_else(|| ApiError::not_found(format!("there is no pipeline {id:?}")))
    }

    /// The newest come first.
    pub async fn pipelines(
        &self,
        filter: PipelineFilter,
        paging: &Paging,
    ) -> ApiResult<Page<Pipeline>> {
        let (runs, after) = (&self.handles.runs, paging.cursor().map(PipelineId::from));
        if let Some(id) = &after {
            self.pipeline(id).await.map_err(bad_cursor)?;
        }
        let repos = self.listable(filter.repo.as_deref());
        let found = runs.pipelines(repos.as_deref(), after.as_ref(), paging.fetch_size())?;
        Ok(paging.cut(all(found), |pipeline: &Pipeline| pipeline.id.clone()))
    }

    pub async fn hold(&self) -> ApiResult<HoldAnswer> {
        Ok(HoldAnswer { hold: self.handles.runs.held()?.map(Into::into) })
    }

    pub async fn resume(&self) -> ApiResult<HoldAnswer> {
        Ok(HoldAnswer { hold: Some(self.handles.runs.resume().await?.into()) })
    }
}

fn bad_cursor(error: ApiError) -> ApiError {
    if error.status == StatusCode::NOT_FOUND { Paging::bad_cursor() } else { error }
}

/// The merge queue.
impl CiBridge {
    /// The newest entries come first.
    pub async fn queue(&self, repo: Option<String>, paging: &Paging) -> ApiResult<Queue> {
        let after = paging.cursor().map(EntryId::from);
        if let Some(id) = &after {
            let entry = self.handles.queue.entry(id)?.filter(|entry| self.may_read(&entry.repo));
            entry.ok_or_else(Paging::bad_cursor)?;
        }
        let repos = self.listable(repo.as_deref());
        let entries =
            self.handles.queue.entries(repos.as_deref(), after.as_ref(), paging.fetch_size())?;
        let page = paging.cut(all(entries), |entry: &Entry| entry.id.clone());
        let mut paused = self.handles.queue.pauses()?;
        paused.retain(|pause| repos.as_ref().is_none_or(|repos| repos.contains(&pause.repo)));
        Ok(Queue { entries: page.items, paused: all(paused), next_cursor: page.next_cursor })
    }

    pub async fn enqueue(&self, Addition { repo, pulls }: Addition) -> ApiResult<Added> {
        self.require_write(&repo)?;
        let by = self.actor().to_string();
        Ok(Added { entries: all(self.handles.queue.add(&repo, all(pulls), &by).await?) })
    }

    pub async fn dequeue(&self, Removal { repo, pull }: Removal) -> ApiResult<Entry> {
        self.require_write(&repo)?;
        Ok(self.handles.queue.remove(&repo, pull.into(), &self.actor().to_string()).await?.into())
    }
}

/// Nodes.
impl CiBridge {
    pub async fn placement(&self) -> Placement {
        self.handles.nodes.placement_summary().into()
    }

    /// `None` for a name that no agent has, and that no run has landed on.
    pub async fn node_placement(&self, node: &str) -> Option<NodePlacement> {
        self.handles.nodes.schedulability(node).map(Into::into)
    }

    pub async fn quarantine(
        &self,
        node: &str,
        reason: &str,
        duration: Option<Duration>,
    ) -> ApiResult<NodePlacement> {
        Ok(self.handles.nodes.quarantine(node, reason, duration).await?.into())
    }

    pub async fn release(&self, node: &str) -> ApiResult<NodePlacement> {
        Ok(self.handles.nodes.release(node).await?.into())
    }

    pub async fn proof_log(&self, node: &str) -> ApiResult<Vec<u8>> {
        let unasked =
            || ApiError::not_found(format!("no [[group]] requires a proof from the node {node:?}"));
        match tokio::fs::read(self.handles.nodes.proof_log(node).ok_or_else(unasked)?).await {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                Err(ApiError::not_found(format!("{node} has not begun its proof")))
            }
            read => read.map_err(ApiError::internal),
        }
    }

    /// The ids of the runs that are on the node now.
    pub fn runs_on(&self, node: &str) -> Vec<String> {
        self.handles.nodes.runs_on(node).iter().map(ToString::to_string).collect()
    }

    /// The newest come first, without their steps or usage.
    pub async fn attempts_on(&self, node: &str, limit: usize) -> ApiResult<Vec<(Run, Attempt)>> {
        let attempts = self.handles.runs.attempts_on(node, limit)?.into_iter();
        Ok(attempts.map(|(run, attempt)| (run.into(), attempt.into())).collect())
    }
}
