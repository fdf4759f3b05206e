//! The merge queue's entries, the state of each branch's queue, and the refs of batches.

use jiff::Timestamp;
use nodewell_git::Sha;
use nodewell_sqlite::Json;
use rusqlite::{Row, params};

use super::columns::{self, Name, json, millis, name, optional_sha, sha, time};
use super::connection::Store;
use crate::decide::merge_queue::branch_state::BranchState;
use crate::error::Result;
use crate::model::ids::{EntryId, PullId, RefName, RepoName};
use crate::model::queue_entry::QueueEntry;

impl Store {
    pub fn entry(&self, id: &EntryId) -> Result<Option<QueueEntry>> {
        self.row("SELECT * FROM queue_entries WHERE id = ?", [id], entry)
    }

    pub fn open_entry(&self, repo: &RepoName, pull: &PullId) -> Result<Option<QueueEntry>> {
        let sql = "SELECT * FROM queue_entries WHERE repo = ? AND pull = ? AND finished_at IS NULL";
        self.row(sql, params![repo, pull], entry)
    }

    pub fn has_landed(&self, repo: &RepoName, pull: &PullId, head: &Sha) -> Result<bool> {
        let sql = "SELECT 1 FROM queue_entries
                   WHERE repo = ? AND pull = ? AND head_sha = ? AND state = 'landed'";
        self.exists(sql, params![repo, pull, head.as_str()])
    }

    /// Newest first, from just after the entry `after`.
    pub fn entries(
        &self,
        repos: Option<&[RepoName]>,
        after: Option<&EntryId>,
        limit: usize,
    ) -> Result<Vec<QueueEntry>> {
        let sql = "SELECT * FROM queue_entries
                   WHERE (?1 IS NULL OR +repo IN (SELECT value FROM json_each(?1)))
                   AND (?2 IS NULL OR position < (SELECT position FROM queue_entries WHERE id = ?2))
                   ORDER BY position DESC LIMIT ?3";
        self.rows(sql, params![repos.map(Json), after, columns::limit(limit)], entry)
    }

    pub fn save_entry(&self, entry: &QueueEntry) -> Result<()> {
        let sql = "INSERT INTO queue_entries
                   VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)
                   ON CONFLICT (id) DO UPDATE
                   SET state = ?7, reason = ?8, batch_ref = ?10, landed_sha = ?11,
                       finished_at = ?13";
        self.execute(
            sql,
            params![
                entry.id,
                entry.repo,
                entry.pull,
                entry.title,
                entry.base_ref,
                entry.head_sha.as_str(),
                Name(entry.state),
                entry.reason,
                entry.queued_by,
                entry.batch_ref,
                entry.landed_sha.as_ref().map(Sha::as_str),
                entry.created_at.as_millisecond(),
                millis(entry.finished_at),
            ],
        )
    }

    pub fn forget_entries(&self, ended_before: Timestamp) -> Result<()> {
        self.execute(
            "DELETE FROM queue_entries WHERE finished_at < ?",
            [ended_before.as_millisecond()],
        )
    }

    pub fn branch_state(&self, repo: &RepoName, base_ref: &RefName) -> Result<BranchState> {
        let sql = "SELECT lane FROM queue_lanes WHERE repo = ? AND base_ref = ?";
        Ok(self.row(sql, params![repo, base_ref], |row| json(row, "lane"))?.unwrap_or_default())
    }

    pub fn has_branch_state(&self, repo: &RepoName, base_ref: &RefName) -> Result<bool> {
        self.exists(
            "SELECT 1 FROM queue_lanes WHERE repo = ? AND base_ref = ?",
            params![repo, base_ref],
        )
    }

    /// Each state comes with the ref of its base.
    pub fn branch_states(&self, repo: &RepoName) -> Result<Vec<(RefName, BranchState)>> {
        let sql = "SELECT * FROM queue_lanes WHERE repo = ? ORDER BY base_ref";
        self.rows(sql, [repo], |row| Ok((row.get("base_ref")?, json(row, "lane")?)))
    }

    /// Each state comes with its repository, and the ref of its base.
    pub fn all_branch_states(&self) -> Result<Vec<(RepoName, RefName, BranchState)>> {
        let sql = "SELECT * FROM queue_lanes ORDER BY repo, base_ref";
        self.rows(sql, [], |row| Ok((row.get("repo")?, row.get("base_ref")?, json(row, "lane")?)))
    }

    pub(super) fn save_branch_state(
        &self,
        repo: &RepoName,
        base_ref: &RefName,
        queue: &BranchState,
    ) -> Result<()> {
        if queue.candidates.is_empty() {
            let sql = "DELETE FROM queue_lanes WHERE repo = ? AND base_ref = ?";
            return self.execute(sql, params![repo, base_ref]);
        }
        let sql = "INSERT INTO queue_lanes VALUES (?1, ?2, ?3)
                   ON CONFLICT DO UPDATE SET lane = ?3 WHERE lane != ?3";
        self.execute(sql, params![repo, base_ref, Json(queue)])
    }

    pub fn keep_batch_ref(
        &self,
        repo: &RepoName,
        full_ref: &RefName,
        until: Timestamp,
    ) -> Result<()> {
        let sql = "REPLACE INTO batch_refs VALUES (?, ?, ?)";
        self.execute(sql, params![repo, full_ref, until.as_millisecond()])
    }

    pub fn expired_batch_refs(&self, repo: &RepoName, now: Timestamp) -> Result<Vec<RefName>> {
        let sql = "SELECT ref FROM batch_refs WHERE repo = ? AND keep_until <= ?";
        self.rows(sql, params![repo, now.as_millisecond()], |row| row.get(0))
    }

    pub fn forget_batch_ref(&self, repo: &RepoName, full_ref: &RefName) -> Result<()> {
        self.execute("DELETE FROM batch_refs WHERE repo = ? AND ref = ?", params![repo, full_ref])
    }
}

fn entry(row: &Row<'_>) -> rusqlite::Result<QueueEntry> {
    Ok(QueueEntry {
        id: row.get("id")?,
        repo: row.get("repo")?,
        pull: row.get("pull")?,
        title: row.get("title")?,
        base_ref: row.get("base_ref")?,
        head_sha: sha(row, "head_sha")?,
        state: name(row, "state")?,
        reason: row.get("reason")?,
        queued_by: row.get("queued_by")?,
        batch_ref: row.get("batch_ref")?,
        landed_sha: optional_sha(row, "landed_sha")?,
        created_at: time(row, "created_at")?.unwrap_or_default(),
        finished_at: time(row, "finished_at")?,
    })
}
