//! The merge queue's entries, lanes and refs.

use jiff::Timestamp;
use nodewell_git::Sha;
use rusqlite::types::FromSqlError;
use rusqlite::{Row, params};

use super::columns::{Word, millis, time, word};
use super::{Result, Store};
use crate::merge_queue::{Lane, QueueEntry};

impl Store {
    pub fn entry(&self, id: &str) -> Result<Option<QueueEntry>> {
        Ok(self.rows("SELECT * FROM queue_entries WHERE id = ?", [id], entry)?.pop())
    }

    pub fn open_entry(&self, repo: &str, pull: &str) -> Result<Option<QueueEntry>> {
        let sql = "SELECT * FROM queue_entries WHERE repo = ? AND pull = ? AND finished_at IS NULL";
        Ok(self.rows(sql, [repo, pull], entry)?.pop())
    }

    pub fn has_landed(&self, repo: &str, pull: &str, head: &Sha) -> Result<bool> {
        let sql = "SELECT 1 FROM queue_entries
                   WHERE repo = ? AND pull = ? AND head_sha = ? AND state = 'landed'";
        Ok(self.0.prepare_cached(sql)?.exists([repo, pull, head.as_str()])?)
    }

    /// Newest first, from just after the entry `after`.
    pub fn entries(
        &self,
        repo: Option<&str>,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<QueueEntry>> {
        let sql = "SELECT * FROM queue_entries WHERE (?1 IS NULL OR repo = ?1)
                   AND (?2 IS NULL OR position < (SELECT position FROM queue_entries WHERE id = ?2))
                   ORDER BY position DESC LIMIT ?3";
        self.rows(sql, params![repo, after, i64::try_from(limit).unwrap_or(i64::MAX)], entry)
    }

    pub fn save_entry(&self, entry: &QueueEntry) -> Result<()> {
        let sql = "INSERT INTO queue_entries VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)
                   ON CONFLICT (id) DO UPDATE
                   SET state = ?7, reason = ?8, batch_ref = ?10, landed_sha = ?11, finished_at = ?13";
        self.0.prepare_cached(sql)?.execute(params![
            entry.id,
            entry.repo,
            entry.pull,
            entry.title,
            entry.base_ref,
            Word(&entry.head_sha),
            Word(entry.state),
            entry.reason,
            entry.queued_by,
            entry.batch_ref,
            Word(&entry.landed_sha),
            entry.created_at.as_millisecond(),
            millis(entry.finished_at),
        ])?;
        Ok(())
    }

    pub fn forget_entries(&self, repo: &str, ended_before: Timestamp) -> Result<()> {
        let sql = "DELETE FROM queue_entries WHERE repo = ? AND finished_at < ?";
        self.0.prepare_cached(sql)?.execute(params![repo, ended_before.as_millisecond()])?;
        Ok(())
    }

    pub fn lane(&self, repo: &str, base_ref: &str) -> Result<Lane> {
        let sql = "SELECT lane FROM queue_lanes WHERE repo = ? AND base_ref = ?";
        Ok(self.rows(sql, [repo, base_ref], lane)?.pop().unwrap_or_default())
    }

    /// With the ref of each one's base.
    pub fn lanes(&self, repo: &str) -> Result<Vec<(String, Lane)>> {
        let sql = "SELECT * FROM queue_lanes WHERE repo = ? ORDER BY base_ref";
        self.rows(sql, [repo], |row| Ok((row.get("base_ref")?, lane(row)?)))
    }

    /// With each one's repository, and the ref of its base.
    pub fn all_lanes(&self) -> Result<Vec<(String, String, Lane)>> {
        let sql = "SELECT * FROM queue_lanes ORDER BY repo, base_ref";
        self.rows(sql, [], |row| Ok((row.get("repo")?, row.get("base_ref")?, lane(row)?)))
    }

    pub fn save_lane(&self, repo: &str, base_ref: &str, lane: &Lane) -> Result<()> {
        if lane.candidates.is_empty() {
            let sql = "DELETE FROM queue_lanes WHERE repo = ? AND base_ref = ?";
            self.0.execute(sql, [repo, base_ref])?;
        } else {
            let sql = "INSERT INTO queue_lanes VALUES (?1, ?2, ?3)
                       ON CONFLICT DO UPDATE SET lane = ?3 WHERE lane != ?3";
            self.0.execute(sql, [repo, base_ref, &serde_json::json!(lane).to_string()])?;
        }
        Ok(())
    }

    /// Whether the queue has an entry, and a run that may matter to it has ended since then.
    pub fn has_news_for_queue(&self, repo: &str, since: Timestamp) -> Result<bool> {
        let sql = "SELECT 1 FROM runs INDEXED BY runs_by_end
                   WHERE finished_at >= ?2 AND repo = ?1 AND base_ref IN
                       (SELECT base_ref FROM queue_lanes WHERE repo = ?1)";
        Ok(self.0.prepare_cached(sql)?.exists(params![repo, since.as_millisecond()])?)
    }

    pub fn keep_batch_ref(&self, repo: &str, full_ref: &str, until: Timestamp) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO batch_refs VALUES (?, ?, ?)";
        self.0.execute(sql, params![repo, full_ref, until.as_millisecond()])?;
        Ok(())
    }

    pub fn expired_batch_refs(&self, repo: &str, now: Timestamp) -> Result<Vec<String>> {
        let sql = "SELECT ref FROM batch_refs WHERE repo = ? AND keep_until <= ?";
        self.rows(sql, params![repo, now.as_millisecond()], |row| row.get(0))
    }

    pub fn forget_batch_ref(&self, repo: &str, full_ref: &str) -> Result<()> {
        self.0.execute("DELETE FROM batch_refs WHERE repo = ? AND ref = ?", [repo, full_ref])?;
        Ok(())
    }
}

fn lane(row: &Row<'_>) -> rusqlite::Result<Lane> {
    Ok(serde_json::from_str(&row.get::<_, String>("lane")?).map_err(FromSqlError::other)?)
}

fn entry(row: &Row<'_>) -> rusqlite::Result<QueueEntry> {
    Ok(QueueEntry {
        id: row.get("id")?,
        repo: row.get("repo")?,
        pull: row.get("pull")?,
        title: row.get("title")?,
        base_ref: row.get("base_ref")?,
        head_sha: word(row, "head_sha")?,
        state: word(row, "state")?,
        reason: row.get("reason")?,
        queued_by: row.get("queued_by")?,
        batch_ref: row.get("batch_ref")?,
        landed_sha: word(row, "landed_sha")?,
        created_at: time(row, "created_at")?.unwrap_or_default(),
        finished_at: time(row, "finished_at")?,
    })
}
