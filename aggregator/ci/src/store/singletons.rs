//! Values that exist once in the database: the hold after a restore, and the retention clock.

use jiff::Timestamp;
use nodewell_base::clock::RetentionClock;
use nodewell_sqlite::Json;
use rusqlite::params;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::columns::{json, time};
use super::connection::Store;
use crate::error::Result;

const HOLD: &str = "hold";
const RETENTION_CLOCK: &str = "retention_clock";

/// A hold means that the database may have lost recent work. It is stored as JSON, so its names are
/// a stored format.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Hold {
    pub since: Timestamp,
    pub cause: HoldCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum HoldCause {
    #[strum(to_string = "ci.sqlite was restored from a backup")]
    Backup,
    #[strum(to_string = "ci.sqlite was missing or empty in a state directory that has been used")]
    Lost,
    #[strum(to_string = "the aggregator was started with --restored")]
    Declared,
}

impl Store {
    pub fn hold(&self) -> Result<Option<Hold>> {
        self.singleton(HOLD)
    }

    /// This also distrusts the past: no recorded run justifies a skip, and no older comment is a
    /// command.
    pub fn begin_hold(&self, hold: Hold) -> Result<()> {
        self.execute("UPDATE repos SET trusted_from = next_number", [])?;
        self.execute("UPDATE comments_since SET time = ?", [hold.since.as_millisecond()])?;
        self.save_singleton(HOLD, &hold)
    }

    pub fn end_hold(&self) -> Result<()> {
        self.execute("DELETE FROM singletons WHERE name = ?", [HOLD])
    }

    pub fn retention_clock(&self) -> Result<RetentionClock> {
        if let Some(clock) = self.singleton(RETENTION_CLOCK)? {
            return Ok(clock);
        }
        let sql = "SELECT max(finished_at) AS newest FROM runs";
        let newest = self.row(sql, [], |row| time(row, "newest"))?.flatten();
        Ok(newest.map(RetentionClock::starting_at).unwrap_or_default())
    }

    pub fn save_retention_clock(&self, clock: &RetentionClock) -> Result<()> {
        self.save_singleton(RETENTION_CLOCK, clock)
    }

    fn singleton<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.row("SELECT value FROM singletons WHERE name = ?", [name], |row| json(row, "value"))
    }

    fn save_singleton(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.execute("REPLACE INTO singletons VALUES (?, ?)", params![name, Json(value)])
    }
}
