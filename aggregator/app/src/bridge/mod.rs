//! Every call that a route, a page or a metric makes into `ci`, in the API's own types.

mod convert;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use nodewell_ci::{Ci, Filter};
use nodewell_forge::webhook::Delivery;

use self::convert::all;
use crate::api::attempts::{Attempt, Remark};
use crate::api::placement::{NodePlacement, Placement};
use crate::api::queue::{Added, Addition, Entry, Queue, Removal};
use crate::api::refs::full_names;
use crate::api::runs::{NewRun, Run, RunDetail, RunFilter};
use crate::api::secrets::Grant;
use crate::api::status::Status;
use crate::api::{ApiError, ApiResult, Page, Paging};

/// Only the operator may change anything through the API.
const OPERATOR: &str = "the operator";

#[derive(Clone)]
pub struct CiBridge(pub Arc<Ci>);

/// Where a run's output is. Neither file need exist.
pub struct RunFiles {
    pub log: PathBuf,
    pub artifacts: PathBuf,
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
        self.0.state_dir()
    }

    pub fn has_repos(&self) -> bool {
        self.0.has_repos()
    }

    pub fn repo_names(&self) -> Vec<String> {
        self.0.repo_names()
    }

    /// Gives the name of the watched repository of that name or URL, else what was given.
    pub fn repo_name(&self, given: String) -> String {
        self.0.repo_name(given)
    }

    pub async fn credential_expiry(&self) -> Option<Timestamp> {
        self.0.credential_expiry()
    }

    pub async fn grants(&self, repo: Option<&str>) -> ApiResult<Vec<Grant>> {
        Ok(all(self.0.grants(repo).await?))
    }

    /// Gives whether a watched repository's secret signed it.
    pub async fn take_webhook(&self, delivery: &Delivery<'_>) -> bool {
        self.0.take_webhook(delivery)
    }
}

/// Runs.
impl CiBridge {
    async fn find(&self, id: &str) -> ApiResult<nodewell_ci::Run> {
        self.0.run(id)?.ok_or_else(|| ApiError::not_found(format!("there is no run {id:?}")))
    }

    pub async fn run(&self, id: &str) -> ApiResult<Run> {
        Ok(self.find(id).await?.into())
    }

    pub async fn files(&self, id: &str) -> ApiResult<RunFiles> {
        let run = self.find(id).await?;
        Ok(RunFiles { log: self.0.log_path(&run), artifacts: self.0.artifacts_path(&run) })
    }

    pub async fn attempts(&self, id: &str) -> ApiResult<(Run, Vec<Attempt>)> {
        let run = self.find(id).await?;
        let attempts = all(self.0.attempts_of(&run)?);
        Ok((run.into(), attempts))
    }

    pub async fn hints(&self, id: &str) -> ApiResult<Vec<Remark>> {
        Ok(all(self.0.hints(&self.find(id).await?)?))
    }

    pub async fn detail(&self, id: &str) -> ApiResult<RunDetail> {
        let (run, attempt_history) = self.attempts(id).await?;
        let last = attempt_history.last().filter(|_| run.cause.is_some());
        let evidence = last.map(|attempt| attempt.evidence.clone()).unwrap_or_default();
        Ok(RunDetail { run, evidence, hints: self.hints(id).await?, attempt_history })
    }

    /// The newest come first.
    pub async fn runs(&self, filter: RunFilter, paging: &Paging) -> ApiResult<Page<Run>> {
        if let Some(cursor) = paging.cursor() {
            self.0.run(cursor)?.ok_or_else(Paging::bad_cursor)?;
        }
        let RunFilter { repo, ref_name, workflow, status, node } = filter;
        let full_ref = match ref_name {
            Some(name) => Some(self.resolve_ref(repo.as_deref(), name).await?),
            None => None,
        };
        let filter = Filter { repo, full_ref, workflow, status: status.map(Into::into), node };
        let runs = self.0.runs(filter, paging.cursor(), paging.fetch_size())?;
        Ok(paging.cut(all(runs), |run: &Run| run.id.clone()))
    }

    /// Gives the first ref of that name that has runs, since the ref itself may be gone.
    async fn resolve_ref(&self, repo: Option<&str>, name: String) -> ApiResult<String> {
        for full_ref in full_names(&name) {
            let repo = repo.map(str::to_owned);
            let filter = Filter { repo, full_ref: Some(full_ref.clone()), ..Filter::default() };
            if !self.0.runs(filter, None, 1)?.is_empty() {
                return Ok(full_ref);
            }
        }
        Ok(name)
    }

    pub async fn status_counts(&self) -> ApiResult<StatusCounts> {
        Ok(StatusCounts(self.0.count_by_status()?))
    }

    pub async fn start(&self, NewRun { repo, workflow, ref_name }: NewRun) -> ApiResult<Run> {
        Ok(self.0.ask(&repo, &workflow, ref_name.as_deref()).await?.into())
    }

    pub async fn retry(&self, id: &str) -> ApiResult<Run> {
        Ok(self.0.retry(id)?.into())
    }

    pub async fn cancel(&self, id: &str) -> ApiResult<Run> {
        Ok(self.0.cancel(id)?.into())
    }
}

/// The merge queue.
impl CiBridge {
    /// The newest entries come first.
    pub async fn queue(&self, repo: Option<String>, paging: &Paging) -> ApiResult<Queue> {
        if let Some(cursor) = paging.cursor() {
            self.0.queue_entry(cursor)?.ok_or_else(Paging::bad_cursor)?;
        }
        let repo = repo.map(|given| self.repo_name(given));
        let entries =
            self.0.queue_entries(repo.as_deref(), paging.cursor(), paging.fetch_size())?;
        let page = paging.cut(all(entries), |entry: &Entry| entry.id.clone());
        let mut paused = self.0.queue_pauses()?;
        paused.retain(|pause| repo.as_ref().is_none_or(|repo| pause.repo == *repo));
        Ok(Queue { entries: page.items, paused: all(paused), next_cursor: page.next_cursor })
    }

    pub async fn enqueue(&self, Addition { repo, pulls }: Addition) -> ApiResult<Added> {
        Ok(Added { entries: all(self.0.queue_add(&repo, &all(pulls), OPERATOR).await?) })
    }

    pub async fn dequeue(&self, Removal { repo, pull }: Removal) -> ApiResult<Entry> {
        Ok(self.0.queue_remove(&repo, &pull, OPERATOR)?.into())
    }
}

/// Nodes.
impl CiBridge {
    pub async fn placement(&self) -> Placement {
        self.0.standings().into()
    }

    /// A name that no agent has, and that no run has landed on, gives none.
    pub async fn node_placement(&self, node: &str) -> Option<NodePlacement> {
        self.0.standing(node).map(Into::into)
    }

    pub async fn quarantine(
        &self,
        node: &str,
        reason: &str,
        duration: Option<Duration>,
    ) -> ApiResult<NodePlacement> {
        Ok(self.0.quarantine(node, reason, duration)?.into())
    }

    pub async fn release(&self, node: &str) -> ApiResult<NodePlacement> {
        Ok(self.0.release(node)?.into())
    }

    /// The newest come first, without their steps or usage.
    pub async fn attempts_on(&self, node: &str, limit: usize) -> ApiResult<Vec<(Run, Attempt)>> {
        let attempts = self.0.attempts_on(node, limit)?.into_iter();
        Ok(attempts.map(|(run, attempt)| (run.into(), attempt.into())).collect())
    }
}
