//! Attempts' reports, and the nodes' records.

use rusqlite::types::FromSqlError;
use rusqlite::{Row, params};
use serde::de::DeserializeOwned;
use serde_json::json;

use super::columns::{self, Word};
use super::{Result, Store};
use crate::blame::{NodeRecord, Records, Revision, Trace};
use crate::run::{AttemptRecord, Run, Status};
use crate::usage::{AttemptReport, Measured};
use crate::witness::Conclusion;

impl Store {
    /// The attempt itself is saved first.
    pub(crate) fn save_conclusion(&self, run: &Run, conclusion: &Conclusion) -> Result<()> {
        let Conclusion { ruling, report, .. } = conclusion;
        let trace = ruling.trace.as_ref().map(|trace| json!(trace).to_string());
        self.0
            .prepare_cached("INSERT INTO attempt_reports VALUES (?, ?, ?, ?)")?
            .execute(params![run.id, run.attempts, trace, json!(report).to_string()])?;
        ruling.effects.revisions.iter().try_for_each(|revision| self.revise(revision))
    }

    fn revise(&self, Revision { run, attempt, cause, evidence }: &Revision) -> Result<()> {
        let sql = "UPDATE attempts SET cause = coalesce(?3, cause) WHERE run = ?1 AND number = ?2";
        self.0.execute(sql, params![run, attempt, Word(cause)])?;
        let sql =
            "UPDATE attempt_reports SET report = json_insert(report, '$.evidence[#]', json(?3))
                   WHERE run = ?1 AND number = ?2";
        self.0.execute(sql, params![run, attempt, json!(evidence).to_string()])?;
        Ok(())
    }

    pub(crate) fn report(&self, run: &str, attempt: u32) -> Result<AttemptReport> {
        let sql = "SELECT report FROM attempt_reports WHERE run = ? AND number = ?";
        Ok(self.rows(sql, params![run, attempt], |row| parsed(row, 0))?.pop().unwrap_or_default())
    }

    pub(crate) fn traces(&self, run: &str) -> Result<Vec<Trace>> {
        let sql =
            "SELECT trace FROM attempt_reports WHERE run = ? AND trace NOT NULL ORDER BY number";
        self.rows(sql, [run], |row| parsed(row, 0))
    }

    /// The last passing runs of the same workflow.
    pub(crate) fn measured(&self, like: &Run, limit: usize) -> Result<Vec<Measured>> {
        let sql = "SELECT report FROM runs INDEXED BY runs_for_lists
                   JOIN attempt_reports ON run = id AND number = attempts
                   WHERE repo = ? AND workflow = ? AND status = 'success'
                   ORDER BY position DESC LIMIT ?";
        self.rows(sql, params![like.repo, like.workflow, limit as i64], |row| parsed(row, 0))
    }

    pub(crate) fn attempts_on(
        &self,
        node: &str,
        limit: usize,
    ) -> Result<Vec<(Run, AttemptRecord)>> {
        let running = self.with_status(Status::Running)?.into_iter().rev();
        let running = running.filter(|run| run.node.as_deref() == Some(node));
        let mut found: Vec<_> = running.map(|run| (run.clone(), run.last_attempt())).collect();
        let sql = "SELECT * FROM attempts WHERE node = ? ORDER BY started_at DESC LIMIT ?";
        let read = |row: &Row<'_>| Ok((row.get::<_, String>("run")?, columns::attempt(row)?));
        for (id, attempt) in self.rows(sql, params![node, limit as i64], read)? {
            found.extend(self.run(&id)?.map(|run| (run, attempt)));
        }
        found.truncate(limit);
        Ok(found)
    }

    pub(crate) fn node_records(&self) -> Result<Records> {
        let read = |row: &Row<'_>| Ok((row.get(0)?, parsed(row, 1)?));
        Ok(self.rows("SELECT node, record FROM node_records", [], read)?.into_iter().collect())
    }

    /// `None` deletes it.
    pub(crate) fn save_node_record(&self, node: &str, record: Option<&NodeRecord>) -> Result<()> {
        match record {
            Some(record) => (self.0.prepare_cached("REPLACE INTO node_records VALUES (?, ?)")?)
                .execute(params![node, json!(record).to_string()])?,
            None => self.0.execute("DELETE FROM node_records WHERE node = ?", [node])?,
        };
        Ok(())
    }
}

fn parsed<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    Ok(serde_json::from_str(&row.get::<_, String>(column)?).map_err(FromSqlError::other)?)
}
