//! Who did what to a run.

use rusqlite::params;

use super::columns::{Name, name, time};
use super::connection::Store;
use super::transaction::Transaction;
use crate::error::Result;
use crate::model::action::{Action, Actor, Verb};
use crate::model::ids::RunId;

impl Transaction<'_> {
    pub fn record_action(&self, run: &RunId, verb: Verb, by: &Actor) -> Result<()> {
        let values = params![run, Name(verb), by.to_string(), self.now.as_millisecond()];
        self.execute("INSERT INTO actions VALUES (?, ?, ?, ?)", values)
    }
}

impl Store {
    /// Oldest first.
    pub fn actions(&self, run: &RunId) -> Result<Vec<Action>> {
        self.rows("SELECT * FROM actions WHERE run = ? ORDER BY rowid", [run], |row| {
            let at = time(row, "at")?.unwrap_or_default();
            Ok(Action { verb: name(row, "verb")?, by: row.get("actor")?, at })
        })
    }
}
