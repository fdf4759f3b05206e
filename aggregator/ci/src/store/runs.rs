//! Finding runs and their attempts.

use nodewell_sqlite::Json;
use rusqlite::{Params, Row, params};

use super::columns::{self, Name, name};
use super::connection::Store;
use crate::error::Result;
use crate::model::attempt::AttemptRecord;
use crate::model::ids::{PullId, RepoName, RunId};
use crate::model::run::Run;
use crate::model::state::Status;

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

    /// The runs with an attempt under way, oldest first.
    pub fn started_runs(&self) -> Result<Vec<Run>> {
        self.runs_where("stage = 'started' ORDER BY +position", [])
    }

    /// The runs that the dispatcher has deferred, oldest first.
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

    /// The pending runs that wait for something in their pipeline, oldest first.
    pub fn unready_runs(&self) -> Result<Vec<Run>> {
        self.runs_where("stage = 'open' AND finished_at IS NULL ORDER BY +position", [])
    }

    /// The runs whose attempt has ended, and whose sandbox is not known to be gone.
    pub fn runs_with_stray_sandbox(&self) -> Result<Vec<Run>> {
        self.runs_where("stage = 'open' AND marks ->> 'sandbox' NOT NULL", [])
    }

    /// The pending runs of pulls and batches.
    pub fn pending_merge_runs(&self, repo: &RepoName, pull: Option<&PullId>) -> Result<Vec<Run>> {
        let sql = "SELECT * FROM runs INDEXED BY open_runs_by_ref
                   WHERE repo = ?1 AND stage NOT NULL AND base_ref NOT NULL
                   AND (?2 IS NULL OR pull = ?2)";
        let open = self.rows(sql, params![repo, pull], columns::run)?;
        Ok(open.into_iter().filter(Run::is_pending).collect())
    }

    /// The runs of any event with this head commit, oldest first.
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

    pub fn count_by_status(&self, repos: Option<&[RepoName]>) -> Result<Vec<(Status, u32)>> {
        let read = |row: &Row<'_>| Ok((name(row, "status")?, row.get(1)?));
        let Some(repos) = repos else {
            return self.rows("SELECT status, count(*) FROM runs GROUP BY status", [], read);
        };
        let sql = "SELECT status, count(*) FROM runs INDEXED BY runs_for_lists
            WHERE repo IN (SELECT value FROM json_each(?)) GROUP BY status";
        self.rows(sql, [Json(repos)], read)
    }

    /// The run's ended attempts, without their reports.
    pub fn attempts(&self, run: &RunId) -> Result<Vec<AttemptRecord>> {
        self.rows("SELECT * FROM attempts WHERE run = ? ORDER BY number", [run], columns::attempt)
    }
}
