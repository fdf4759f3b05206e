//! Each workflow's last result on the default branch, and the notices that are yet to be sent.

use nodewell_workflow::Event;
use rusqlite::params;

use super::columns::{Name, number};
use super::connection::Store;
use crate::decide::notices;
use crate::error::Result;
use crate::model::ids::RunId;
use crate::model::run::Run;

pub struct PendingNotice {
    pub id: i64,
    pub run: RunId,
    pub is_red: bool,
    /// The run's reason at the time of the notice, since it may have been retried later.
    pub reason: Option<String>,
}

impl Store {
    /// Call this after saving an ended run. Returns whether its workflow went red or recovered.
    pub(super) fn note_end(&self, run: &Run) -> Result<bool> {
        let (repo, event) = (&run.revision.repo, run.revision.event);
        if !matches!(event, Event::Push | Event::Schedule)
            || self.default_branch(repo)?.as_ref() != Some(&run.revision.full_ref)
        {
            return Ok(false);
        }
        let cells = self.cells_of(run)?;
        let Some((deciding, is_red)) = notices::verdict(&cells) else { return Ok(false) };
        let sql = "SELECT * FROM verdicts WHERE repo = ? AND workflow = ? AND event = ?";
        let known = self.row(sql, params![repo, run.workflow, Name(event)], |row| {
            Ok((number(row, "number")?, row.get("is_red")?))
        })?;
        let (newest, was_red): (u64, bool) = known.unwrap_or_default();
        if run.number < newest {
            return Ok(false);
        }
        let values = params![repo, run.workflow, Name(event), run.number.cast_signed(), is_red];
        self.execute("REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)", values)?;
        if is_red != was_red {
            let values = params![deciding.id, is_red, deciding.reason()];
            self.execute("INSERT INTO notices VALUES (NULL, ?, ?, ?)", values)?;
        }
        Ok(is_red != was_red)
    }

    pub fn next_notice(&self) -> Result<Option<PendingNotice>> {
        self.row("SELECT * FROM notices ORDER BY id LIMIT 1", [], |row| {
            Ok(PendingNotice {
                id: row.get("id")?,
                run: row.get("run")?,
                is_red: row.get("is_red")?,
                reason: row.get("reason")?,
            })
        })
    }

    /// Returns whether the notice existed.
    pub fn remove_notice(&self, id: i64) -> Result<bool> {
        self.execute("DELETE FROM notices WHERE id = ?", [id])?;
        Ok(self.0.changes() > 0)
    }
}
