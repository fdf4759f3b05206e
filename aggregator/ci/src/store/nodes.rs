//! Attempts' reports, and the nodes' records.

use nodewell_sqlite::Json;
use rusqlite::{Row, params};

use super::columns::{self, Name, json};
use super::connection::Store;
use crate::decide::blame::{Amendment, Classification, PriorAttempt};
use crate::decide::usage::Measured;
use crate::error::Result;
use crate::model::attempt::AttemptRecord;
use crate::model::ids::RunId;
use crate::model::node_record::{NodeRecord, Records};
use crate::model::report::AttemptReport;
use crate::model::run::Run;

impl Store {
    /// Saves the report of the run's last attempt, which must be saved first.
    pub fn save_report(
        &self,
        run: &Run,
        found: &Classification,
        report: &AttemptReport,
    ) -> Result<()> {
        let sql = "INSERT INTO attempt_reports VALUES (?, ?, ?, ?)";
        self.execute(
            sql,
            params![run.id, run.attempts, found.prior.as_ref().map(Json), Json(report)],
        )?;
        found.effects.amendments.iter().try_for_each(|amendment| self.amend(amendment))
    }

    fn amend(&self, Amendment { run, attempt, cause, evidence }: &Amendment) -> Result<()> {
        let sql = "UPDATE attempts SET cause = coalesce(?3, cause) WHERE run = ?1 AND number = ?2";
        self.execute(sql, params![run, attempt, cause.map(Name)])?;
        let sql =
            "UPDATE attempt_reports SET report = json_insert(report, '$.evidence[#]', json(?3))
                   WHERE run = ?1 AND number = ?2";
        self.execute(sql, params![run, attempt, Json(evidence)])
    }

    pub fn report(&self, run: &RunId, attempt: u32) -> Result<AttemptReport> {
        let sql = "SELECT report FROM attempt_reports WHERE run = ? AND number = ?";
        Ok(self.row(sql, params![run, attempt], |row| json(row, "report"))?.unwrap_or_default())
    }

    pub fn prior_attempts(&self, run: &RunId) -> Result<Vec<PriorAttempt>> {
        let sql =
            "SELECT trace FROM attempt_reports WHERE run = ? AND trace NOT NULL ORDER BY number";
        self.rows(sql, [run], |row| json(row, "trace"))
    }

    /// The last passing runs of the same workflow.
    pub fn measured(&self, like: &Run, limit: usize) -> Result<Vec<Measured>> {
        let sql = "SELECT report FROM runs INDEXED BY runs_for_lists
                   JOIN attempt_reports AS reports ON run = id AND reports.number = attempts
                   WHERE repo = ? AND workflow = ? AND status = 'success' AND cell = ?
                   ORDER BY position DESC LIMIT ?";
        let values = params![like.revision.repo, like.workflow, like.cell, columns::limit(limit)];
        self.rows(sql, values, |row| json(row, "report"))
    }

    /// Newest first, and without their reports.
    pub fn attempts_on(&self, node: &str, limit: usize) -> Result<Vec<(Run, AttemptRecord)>> {
        let running = self.started_runs()?.into_iter().rev();
        let running = running.filter(|run| run.node.as_deref() == Some(node));
        let mut found: Vec<_> = running.map(|run| (run.clone(), run.last_attempt())).collect();
        let sql = "SELECT * FROM attempts WHERE node = ? ORDER BY started_at DESC LIMIT ?";
        let read = |row: &Row<'_>| Ok((row.get::<_, RunId>("run")?, columns::attempt(row)?));
        for (id, attempt) in self.rows(sql, params![node, columns::limit(limit)], read)? {
            found.extend(self.run(&id)?.map(|run| (run, attempt)));
        }
        found.truncate(limit);
        Ok(found)
    }

    pub fn node_records(&self) -> Result<Records> {
        let read = |row: &Row<'_>| Ok((row.get("node")?, json(row, "record")?));
        Ok(self.rows("SELECT * FROM node_records", [], read)?.into_iter().collect())
    }

    /// `None` deletes the record.
    pub fn save_node_record(&self, node: &str, record: Option<&NodeRecord>) -> Result<()> {
        match record {
            Some(record) => {
                self.execute("REPLACE INTO node_records VALUES (?, ?)", params![node, Json(record)])
            }
            None => self.execute("DELETE FROM node_records WHERE node = ?", [node]),
        }
    }
}
