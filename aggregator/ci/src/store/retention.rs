//! What clean-up may remove. Pipelines go whole, and only once no decision can need them.

use std::collections::HashSet;

use jiff::Timestamp;
use rusqlite::params;

use super::columns;
use super::connection::Store;
use crate::error::Result;
use crate::model::ids::{PipelineId, RunId};

const IS_EXPIRED: &str = "NOT EXISTS (SELECT 1 FROM runs AS other
    WHERE other.pipeline = it.pipeline AND (other.stage NOT NULL OR other.finished_at >= ?1))";

impl Store {
    pub fn expired_pipelines(&self, before: Timestamp, limit: usize) -> Result<Vec<PipelineId>> {
        let sql = format!(
            "SELECT DISTINCT pipeline FROM runs AS it INDEXED BY runs_by_end
                           WHERE finished_at < ?1 AND {IS_EXPIRED} LIMIT ?2"
        );
        self.rows(&sql, params![before.as_millisecond(), columns::limit(limit)], |row| row.get(0))
    }

    /// The pipeline stays if a retry has reopened it meanwhile.
    pub fn delete_if_expired(&self, pipeline: &PipelineId, before: Timestamp) -> Result<()> {
        let sql = "SELECT DISTINCT job FROM runs WHERE pipeline = ? AND job NOT NULL";
        let jobs = self.rows(sql, [pipeline], |row| row.get::<_, String>(0))?;
        let sql = format!(
            "DELETE FROM pipelines WHERE id IN
                           (SELECT pipeline FROM runs AS it WHERE pipeline = ?2 AND {IS_EXPIRED})"
        );
        self.execute(&sql, params![before.as_millisecond(), pipeline])?;
        let sql =
            "DELETE FROM jobs WHERE digest = ?1 AND NOT EXISTS (SELECT 1 FROM runs WHERE job = ?1)";
        jobs.iter().try_for_each(|job| self.execute(sql, [job]))
    }

    /// The runs of pipelines that are under way, and those that justify their skips.
    pub fn runs_in_use(&self) -> Result<HashSet<RunId>> {
        let sql = "SELECT id, state ->> '$.ended.skipped.by.run' FROM runs WHERE pipeline IN
                   (SELECT pipeline FROM runs INDEXED BY open_runs_by_ref
                    WHERE stage NOT NULL AND state -> 'ended' IS NULL)";
        let pairs = self.rows(sql, [], |row| Ok([row.get::<_, Option<RunId>>(0)?, row.get(1)?]))?;
        Ok(pairs.into_iter().flatten().flatten().collect())
    }
}
