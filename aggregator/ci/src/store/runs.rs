//! Finding runs and their attempts.

use rusqlite::{Params, ToSql, params};

use super::columns::{self, Name, name};
use super::connection::Store;
use crate::error::Result;
use crate::model::attempt::AttemptRecord;
use crate::model::ids::{PullId, RepoName, RunId};
use crate::model::run::Run;
use crate::model::state::Status;

#[derive(Default)]
pub struct Filter {
    /// A name or a URL.
    pub repo: Option<String>,
    pub full_ref: Option<String>,
    pub workflow: Option<String>,
    pub status: Option<Status>,
    /// Any of its attempts was there.
    pub node: Option<String>,
}

impl Store {
    pub(super) fn runs_where(&self, condition: &str, values: impl Params) -> Result<Vec<Run>> {
        self.rows(&format!("SELECT * FROM runs WHERE {condition}"), values, columns::run)
    }

    pub fn run(&self, id: &RunId) -> Result<Option<Run>> {
        Ok(self.runs_where("id = ?", [id])?.pop())
    }

    /// The run itself, and the other cells of its matrix.
    pub fn cells_of(&self, run: &Run) -> Result<Vec<Run>> {
        let condition = "pipeline = ? AND workflow = ? ORDER BY position";
        self.runs_where(condition, params![run.pipeline, run.workflow])
    }

    /// Those with an attempt under way, oldest first.
    pub fn started_runs(&self) -> Result<Vec<Run>> {
        self.runs_where("stage = 'started' ORDER BY +position", [])
    }

    /// Those that the dispatcher has put off, oldest first.
    pub fn deferred_runs(&self) -> Result<Vec<Run>> {
        self.runs_where("stage = 'deferred' ORDER BY +position", [])
    }

    /// The first of each repository's runs that wait only for a slot.
    pub fn ready_runs(&self, each: usize) -> Result<Vec<Run>> {
        let mut ready = Vec::new();
        for repo in self.rows("SELECT name FROM repos", [], |row| row.get::<_, RepoName>(0))? {
            let condition =
                "stage = 'ready' AND repo = ? ORDER BY event != 'batch', position LIMIT ?";
            ready.extend(self.runs_where(condition, params![repo, columns::limit(each)])?);
        }
        Ok(ready)
    }

    /// Those that are pending and wait for their pipeline, oldest first.
    pub fn unready_runs(&self) -> Result<Vec<Run>> {
        self.runs_where("stage = 'open' AND finished_at IS NULL ORDER BY +position", [])
    }

    /// Those whose attempt has ended, and whose sandbox is not known to be gone.
    pub fn runs_with_stray_sandbox(&self) -> Result<Vec<Run>> {
        self.runs_where("stage = 'open' AND marks ->> 'sandbox' NOT NULL", [])
    }

    /// Those of pulls and batches that are pending.
    pub fn pending_merge_runs(&self, repo: &RepoName, pull: Option<&PullId>) -> Result<Vec<Run>> {
        let sql = "SELECT * FROM runs INDEXED BY open_runs_by_ref
                   WHERE repo = ?1 AND stage NOT NULL AND base_ref NOT NULL AND (?2 IS NULL OR pull = ?2)";
        let open = self.rows(sql, params![repo, pull], columns::run)?;
        Ok(open.into_iter().filter(Run::is_pending).collect())
    }

    /// Those of any event, oldest first.
    pub fn runs_with_head(&self, repo: &RepoName, head: &str) -> Result<Vec<Run>> {
        self.runs_where("head_sha = ? AND +repo = ? ORDER BY position", params![head, repo])
    }

    /// The runs whose statuses have the same commit and context as this one's, oldest first. Those
    /// of a pull that was closed or has moved on count only where no open pull has that commit.
    pub fn runs_sharing_status(&self, run: &Run) -> Result<Vec<Run>> {
        let (revision, head) = (&run.revision, run.revision.head().as_str());
        let condition = "head_sha = ?1 AND +repo = ?2 AND event = ?3 AND workflow = ?4
            AND (pull IS NULL OR pull IN (SELECT id FROM pulls WHERE repo = ?2 AND head_sha = ?1)
                OR NOT EXISTS (SELECT 1 FROM pulls WHERE repo = ?2 AND head_sha = ?1))
            ORDER BY position";
        self.runs_where(condition, params![head, revision.repo, Name(revision.event), run.workflow])
    }

    /// Newest first, from just after the run `after`.
    pub fn list(&self, filter: &Filter, after: Option<&RunId>, limit: usize) -> Result<Vec<Run>> {
        let limit = columns::limit(limit);
        let conditions = [
            ("repo = :repo", ":repo", filter.repo.as_deref()),
            ("ref = :ref", ":ref", filter.full_ref.as_deref()),
            ("workflow = :workflow", ":workflow", filter.workflow.as_deref()),
            ("status = :status", ":status", filter.status.map(<&str>::from)),
            (
                "(node = :node OR attempts > 1
                    AND EXISTS (SELECT 1 FROM attempts WHERE run = id AND node = :node))",
                ":node",
                filter.node.as_deref(),
            ),
            (
                "position < (SELECT position FROM runs WHERE id = :after)",
                ":after",
                after.map(|id| &**id),
            ),
        ];
        let mut sql = "SELECT * FROM runs INDEXED BY runs_for_lists WHERE TRUE".to_owned();
        let mut values: Vec<(&str, &dyn ToSql)> = vec![(":limit", &limit)];
        for (condition, name, value) in conditions.iter().filter(|(.., value)| value.is_some()) {
            sql = format!("{sql} AND {condition}");
            values.push((name, value));
        }
        self.rows(&format!("{sql} ORDER BY position DESC LIMIT :limit"), &*values, columns::run)
    }

    pub fn count_by_status(&self) -> Result<Vec<(Status, u32)>> {
        let sql = "SELECT status, count(*) FROM runs GROUP BY status";
        self.rows(sql, [], |row| Ok((name(row, "status")?, row.get(1)?)))
    }

    /// Those that have ended, without their reports.
    pub fn attempts(&self, run: &RunId) -> Result<Vec<AttemptRecord>> {
        self.rows("SELECT * FROM attempts WHERE run = ? ORDER BY number", [run], columns::attempt)
    }
}
