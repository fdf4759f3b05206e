//! The `events` table, which is also every webhook's outbox.

use jiff::Timestamp;
use nodewell_sqlite::Json;
use rusqlite::{Connection, Result, Row, params};

use crate::model::event::{Event, StoredEvent};

const KEPT_SECONDS: i64 = 400 * 86_400;
const KEPT_FOR_A_NODE: u32 = 10_000;
const MAX_IN_A_POST: usize = 100;

pub struct NewEvent {
    pub event: Event,
    pub origin: Option<u64>,
}

pub struct EventQuery {
    pub node: Option<String>,
    /// An event's id.
    pub before: Option<i64>,
    pub limit: usize,
}

pub fn insert(db: &Connection, NewEvent { event, origin }: &NewEvent) -> Result<()> {
    let node = event.node.as_deref().unwrap_or_default();
    let is_alert = event.is_alert() && !event.silenced;
    db.prepare_cached(
        "INSERT INTO events (node, origin, at, is_alert, event) VALUES (?, ?, ?, ?, ?)
         ON CONFLICT (node, origin) DO NOTHING",
    )?
    .execute(params![
        node,
        origin.map(u64::cast_signed),
        event.at.as_second(),
        is_alert,
        Json(event)
    ])
    .map(drop)
}

pub fn last_id(db: &Connection) -> Result<i64> {
    db.prepare_cached("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'events'")?
        .query_row([], |row| row.get(0))
}

/// The next event's id is above `least`.
pub fn skip_ids(db: &Connection, least: i64) -> Result<()> {
    let last = last_id(db)?.max(least);
    db.execute("DELETE FROM sqlite_sequence WHERE name = 'events'", [])?;
    db.execute("INSERT INTO sqlite_sequence VALUES ('events', ?)", [last]).map(drop)
}

pub fn select(db: &Connection, query: &EventQuery) -> Result<Vec<StoredEvent>> {
    let of_node = if query.node.is_some() { "node = ?1" } else { "?1 IS NULL" };
    db.prepare_cached(&format!(
        "SELECT id, event FROM events WHERE {of_node} AND id < ?2 ORDER BY id DESC LIMIT ?3"
    ))?
    .query_map(params![query.node, query.before.unwrap_or(i64::MAX), query.limit as i64], stored)?
    .collect()
}

/// The wanted alerts with their ids as numbers, and the id of the last that was looked at.
pub type Alerts = (Vec<(i64, StoredEvent)>, i64);

pub fn alerts_after(
    db: &Connection,
    mut id: i64,
    since: Timestamp,
    is_wanted: impl Fn(&Event) -> bool,
) -> Result<Alerts> {
    let mut statement = db.prepare_cached(
        "SELECT id, event FROM events WHERE id > ? AND is_alert AND at >= ? ORDER BY id",
    )?;
    let (mut rows, mut wanted) = (statement.query(params![id, since.as_second()])?, Vec::new());
    while wanted.len() < MAX_IN_A_POST
        && let Some(row) = rows.next()?
    {
        id = row.get(0)?;
        wanted.extend(Some((id, stored(row)?)).filter(|(_, stored)| is_wanted(&stored.event)));
    }
    Ok((wanted, id))
}

pub fn prune(db: &Connection, node: &str, now: Timestamp) -> Result<()> {
    // Ids rise with time, near enough, so the search for the first one to keep ends early.
    db.prepare_cached(
        "DELETE FROM events WHERE node = ?1 AND id < max(
             coalesce((SELECT id FROM events WHERE node = ?1 AND at >= ?2 ORDER BY id LIMIT 1), ?4),
             coalesce((SELECT id FROM events WHERE node = ?1 ORDER BY id DESC
                       LIMIT 1 OFFSET ?3), 0))",
    )?
    .execute(params![node, now.as_second() - KEPT_SECONDS, KEPT_FOR_A_NODE - 1, i64::MAX])
    .map(drop)
}

fn stored(row: &Row) -> Result<StoredEvent> {
    let (id, Json(event)): (i64, _) = row.try_into()?;
    Ok(StoredEvent { id: id.to_string(), event })
}
