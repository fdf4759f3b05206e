//! `fleet.sqlite`. Every call here blocks.

mod events;
mod schema;
mod series;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OpenFlags, OptionalExtension, ToSql, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::events::{EventQuery, NewEvent};
use crate::node::Record;
use crate::report::Report;
use crate::roster::Ledger;
use crate::series::Bucket;
use crate::{Error, Fleet, Result, Series, SeriesQuery, StoredEvent, lock};

pub struct Store {
    writer: Mutex<Connection>,
    /// Its own connection, so that a long query never delays an event.
    reader: Mutex<Connection>,
}

pub struct Loaded {
    pub nodes: Vec<(String, Record, Option<Report>)>,
    pub ledger: Ledger,
    pub last_event_id: i64,
}

/// Changes that are written together or not at all.
#[derive(Default)]
pub struct Batch {
    pub forgotten: Vec<String>,
    pub records: Vec<(String, Record)>,
    pub snapshots: Vec<(String, Arc<Report>)>,
    pub events: Vec<NewEvent>,
    pub buckets: Vec<(String, Bucket)>,
    pub ledger: Option<Ledger>,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let writer = schema::open(path).map_err(Error::in_file(path))?;
        let reader = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
            .map_err(Error::in_file(path))?;
        Ok(Self { writer: Mutex::new(writer), reader: Mutex::new(reader) })
    }

    pub fn load(&self) -> Result<Loaded> {
        let db = lock(&self.reader);
        let nodes = db
            .prepare("SELECT name, record, snapshot FROM nodes LEFT JOIN snapshots ON node = name")?
            .query_map([], |row| {
                let (name, Json(record), snapshot): (_, _, Option<_>) = row.try_into()?;
                Ok((name, record, snapshot.and_then(Report::restore)))
            })?
            .collect::<Result<_, _>>()?;
        let ledger = db.query_row("SELECT ledger FROM ledger", [], |row| row.get(0)).optional()?;
        let ledger = ledger.map(|Json(ledger)| ledger).unwrap_or_default();
        Ok(Loaded { nodes, ledger, last_event_id: events::last_id(&db)? })
    }

    /// Returns the id of the newest event.
    pub fn write(&self, batch: &Batch) -> rusqlite::Result<i64> {
        let mut connection = lock(&self.writer);
        let db = connection.transaction()?;
        for name in &batch.forgotten {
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
        if let Some(ledger) = &batch.ledger {
            db.execute("INSERT OR REPLACE INTO ledger VALUES (1, ?)", [Json(ledger)])?;
        }
        let last_event_id = events::last_id(&db)?;
        db.commit()?;
        Ok(last_event_id)
    }

    /// Holds these nodes' history to its retention.
    pub fn thin(&self, nodes: &[String], now: Timestamp) -> rusqlite::Result<()> {
        let mut connection = lock(&self.writer);
        let db = connection.transaction()?;
        for node in nodes {
            events::prune(&db, node, now)?;
            series::thin(&db, node, now)?;
        }
        db.commit()
    }

    /// Moves the log into the database. The next write can then reuse the log's room on disk.
    pub fn checkpoint(&self) {
        let _ = lock(&self.writer).execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
    }
}

impl Fleet {
    /// Newest first.
    pub async fn events(&self, query: EventQuery) -> Result<Vec<StoredEvent>> {
        self.read(move |db| events::select(db, &query)).await
    }

    /// Oldest first, with their ids as numbers.
    pub(crate) async fn alerts_after(
        &self,
        id: i64,
        since: Timestamp,
    ) -> Result<Vec<(i64, StoredEvent)>> {
        self.read(move |db| events::alerts_after(db, id, since)).await
    }

    pub async fn series(&self, node: &str, query: SeriesQuery) -> Result<Vec<Series>> {
        self.roster().node(node)?;
        let node = node.to_owned();
        self.read(move |db| series::select(&*db.unchecked_transaction()?, &node, &query)).await
    }

    async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        Ok(self.with_store(move |store| query(&lock(&store.reader))).await?)
    }

    pub(crate) async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> T + Send + 'static,
    ) -> T {
        let fleet = self.clone();
        crate::upkeep::off_thread(move || work(&fleet.0.store)).await
    }
}

/// A value in a column of JSON.
struct Json<T>(T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0);
        text.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?.to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}
