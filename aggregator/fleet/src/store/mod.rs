//! `fleet.sqlite`. Every call here blocks.

mod events;
mod parts;
mod series;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use jiff::Timestamp;
use nodewell_base::clock::RetentionClock;
use nodewell_sqlite::{self as sqlite, Json, Migration, Opened, Origin};
use rusqlite::{Connection, OptionalExtension, params};

pub use self::events::{EventQuery, NewEvent};
pub use self::parts::StayUpdate;
use crate::error::Result;
use crate::model::event::{Event, StoredEvent};
use crate::model::input::now;
use crate::model::ledger::Ledger;
use crate::model::node::Record;
use crate::model::part::Stay;
use crate::model::part_observation::PartObservation;
use crate::model::report::Report;
use crate::model::series::{Accumulator, Bucket, Series, SeriesQuery};

pub const FILE: &str = "fleet.sqlite";

const MIGRATIONS: [Migration; 2] = [
    Migration::sql(2, include_str!("migrations/2-first-release.sql")),
    Migration::sql(3, include_str!("migrations/3-parts.sql")),
];

pub struct Store {
    writer: Mutex<Connection>,
    /// Reads have their own connection, so that a long query never delays an event.
    reader: Mutex<Connection>,
}

#[derive(Default)]
pub struct Loaded {
    pub nodes: Vec<(String, Record, Option<Report>)>,
    pub ledger: Ledger,
    pub clock: Option<RetentionClock>,
    pub last_event_id: i64,
    pub has_parts: bool,
}

/// Changes that are written together or not at all.
#[derive(Default)]
pub struct Batch {
    pub forgotten: Vec<String>,
    pub records: Vec<(String, Record)>,
    pub snapshots: Vec<(String, Arc<Report>)>,
    pub events: Vec<NewEvent>,
    pub buckets: Vec<(String, Bucket)>,
    /// The unfinished minute of each node that went away, with its last snapshot.
    pub last_minutes: Vec<(String, Accumulator, Arc<Report>)>,
    pub stay_updates: Vec<StayUpdate>,
    /// The last updates of the nodes that are forgotten.
    pub last_stay_updates: Vec<StayUpdate>,
    pub ledger: Option<Ledger>,
    pub clock: Option<RetentionClock>,
}

impl Store {
    pub fn open(state_dir: &Path) -> Result<(Self, Origin)> {
        let path = state_dir.join(FILE);
        let Opened { connection, origin } = sqlite::open(&path, &MIGRATIONS)?;
        let reader = Mutex::new(sqlite::open_to_read(&path)?);
        Ok((Self { writer: Mutex::new(connection), reader }, origin))
    }

    /// `skips_ids` is for a database that has lost events. Receivers drop repeats by their id, so
    /// no new event may get the id of a lost one.
    pub fn mark_in_use(&self, skips_ids: bool) -> rusqlite::Result<()> {
        let mut connection = self.writer();
        let db = connection.transaction()?;
        if skips_ids {
            events::skip_ids(&db, Timestamp::now().as_millisecond())?;
        }
        sqlite::mark_in_use(&db)?;
        db.commit()
    }

    pub fn load(&self) -> Result<Loaded> {
        let db = self.reader();
        let nodes = db
            .prepare("SELECT name, record, snapshot FROM nodes LEFT JOIN snapshots ON node = name")?
            .query_map([], |row| {
                let (name, Json(record), snapshot): (_, _, Option<_>) = row.try_into()?;
                Ok((name, record, snapshot.and_then(Report::restore)))
            })?
            .collect::<Result<_, _>>()?;
        let ledger = db.query_row("SELECT ledger FROM ledger", [], |row| row.get(0)).optional()?;
        let ledger = ledger.map(|Json(ledger)| ledger).unwrap_or_default();
        let clock = db.query_row("SELECT clock FROM retention_clock", [], |row| row.get(0));
        let clock = clock.optional()?.map(|Json(clock)| clock);
        let (last_event_id, has_parts) = (events::last_id(&db)?, !parts::is_empty(&db)?);
        Ok(Loaded { nodes, ledger, clock, last_event_id, has_parts })
    }

    /// Returns the id of the newest event.
    pub fn write(&self, batch: &Batch) -> rusqlite::Result<i64> {
        let mut connection = self.writer();
        let db = connection.transaction()?;
        batch.last_stay_updates.iter().try_for_each(|update| parts::update(&db, update))?;
        for name in &batch.forgotten {
            parts::end_all(&db, name, now())?;
            db.execute("DELETE FROM nodes WHERE name = ?", [name])?;
            for table in ["snapshots", "events", "series", "buckets"] {
                db.execute(&format!("DELETE FROM {table} WHERE node = ?"), [name])?;
            }
        }
        for (name, record) in &batch.records {
            db.prepare_cached(
                "INSERT INTO nodes VALUES (?1, ?2) ON CONFLICT DO UPDATE SET record = ?2",
            )?
            .execute(params![name, Json(record)])?;
        }
        for (name, report) in &batch.snapshots {
            db.prepare_cached("INSERT OR REPLACE INTO snapshots VALUES (?, ?)")?
                .execute(params![name, report.encoded()])?;
        }
        batch.events.iter().try_for_each(|event| events::insert(&db, event))?;
        batch.buckets.iter().try_for_each(|(node, bucket)| series::insert(&db, node, bucket))?;
        for (node, minute, report) in &batch.last_minutes {
            let snapshot = report.decode();
            series::insert(
                &db,
                node,
                &minute.clone().flush(&snapshot.checks, &PartObservation::all(&snapshot)),
            )?;
        }
        batch.stay_updates.iter().try_for_each(|update| parts::update(&db, update))?;
        if let Some(ledger) = &batch.ledger {
            db.execute("INSERT OR REPLACE INTO ledger VALUES (1, ?)", [Json(ledger)])?;
        }
        if let Some(clock) = &batch.clock {
            db.execute("INSERT OR REPLACE INTO retention_clock VALUES (1, ?)", [Json(clock)])?;
        }
        let last_event_id = events::last_id(&db)?;
        db.commit()?;
        Ok(last_event_id)
    }

    /// Deletes and downsamples these nodes' old history.
    pub fn apply_retention(&self, nodes: &[String], now: Timestamp) -> rusqlite::Result<()> {
        let mut connection = self.writer();
        let db = connection.transaction()?;
        for node in nodes {
            events::prune(&db, node, now)?;
            series::downsample(&db, node, now)?;
            // Parts outlive their nodes, so they are pruned with the aggregator's own events.
            if node.is_empty() {
                parts::prune(&db)?;
            }
        }
        db.commit()
    }

    pub fn events(&self, query: &EventQuery) -> rusqlite::Result<Vec<StoredEvent>> {
        events::select(&self.reader(), query)
    }

    /// Oldest first.
    pub fn alerts_after(
        &self,
        id: i64,
        since: Timestamp,
        is_wanted: impl Fn(&Event) -> bool,
    ) -> rusqlite::Result<events::Alerts> {
        events::alerts_after(&self.reader(), id, since, is_wanted)
    }

    /// By serial.
    pub fn stays(&self, from: &str, word: &str, serials: u32) -> rusqlite::Result<Vec<Stay>> {
        parts::select(&self.reader(), from, word, serials)
    }

    pub fn series(&self, node: &str, query: &SeriesQuery) -> rusqlite::Result<Vec<Series>> {
        series::select(&*self.reader().unchecked_transaction()?, node, query)
    }

    /// Moves the WAL into the database. The next write can then reuse the WAL's room on disk.
    pub fn checkpoint(&self) {
        let _ = self.writer().execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
    }

    fn writer(&self) -> MutexGuard<'_, Connection> {
        self.writer.lock().expect("a panic ends the process")
    }

    fn reader(&self) -> MutexGuard<'_, Connection> {
        self.reader.lock().expect("a panic ends the process")
    }
}
