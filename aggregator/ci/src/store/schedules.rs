//! The clocks of each repository's schedules, and the runs of their ticks.

use nodewell_sqlite::Json;
use rusqlite::params;

use super::columns::{self, json};
use super::connection::Store;
use crate::error::Result;
use crate::model::clock::Clocks;
use crate::model::ids::RepoName;
use crate::model::run::Run;

impl Store {
    pub fn clocks(&self, repo: &RepoName) -> Result<Clocks> {
        let sql = "SELECT clocks FROM repos WHERE name = ?";
        Ok(self.row(sql, [repo], |row| json(row, "clocks"))?.unwrap_or_default())
    }

    pub fn save_clocks(&self, repo: &RepoName, clocks: &Clocks) -> Result<()> {
        self.execute("UPDATE repos SET clocks = ? WHERE name = ?", params![Json(clocks), repo])
    }

    pub fn open_scheduled_runs(&self, repo: &RepoName) -> Result<Vec<Run>> {
        let sql = "SELECT * FROM runs INDEXED BY open_runs_by_ref
                   WHERE repo = ? AND stage NOT NULL AND event = 'schedule'";
        self.rows(sql, [repo], columns::run)
    }
}
