//! The `stays` table: which parts each node has had.

use std::sync::Arc;

use jiff::Timestamp;
use nodewell_proto::Snapshot;
use nodewell_sqlite::Json;
use rusqlite::{Connection, Result, params};

use super::events::{self, NewEvent};
use crate::model::event::{Event, PartChange};
use crate::model::part::Stay;
use crate::model::part_observation::PartObservation;
use crate::model::report::Report;
use crate::model::stay_update::may_be_hidden;

/// How many ended stays are kept. Those with no fault are deleted first, oldest first.
const MAX_ENDED_STAYS: u32 = 200_000;

/// A node's snapshot, from which its stays are brought up to date.
pub struct StayUpdate {
    pub node: String,
    pub at: Timestamp,
    pub report: Arc<Report>,
    /// The snapshot before, if it showed other parts or faults. It has the last readings of what is
    /// gone.
    pub earlier: Option<(Timestamp, Arc<Report>)>,
}

/// A stay with its row's id, if it has a row.
type Row = (Option<i64>, Stay);

pub fn update(db: &Connection, stay_update: &StayUpdate) -> Result<()> {
    let StayUpdate { node, at, report, earlier } = stay_update;
    let mut rows: Vec<Row> = db
        .prepare_cached("SELECT id, stay FROM stays WHERE node = ? AND removed IS NULL")?
        .query_map([node], |row| Ok((row.get(0)?, row.get::<_, Json<_>>(1)?.0)))?
        .collect::<Result<_>>()?;
    let earlier = earlier.as_ref().map(|(at, report)| (*at, report.decode()));
    let mut changes = Vec::new();
    if let Some((then, snapshot)) = &earlier {
        changes = reconcile(&mut rows, node, *then, snapshot, None);
    }
    changes.extend(reconcile(
        &mut rows,
        node,
        *at,
        &report.decode(),
        earlier.as_ref().map(|it| &it.1),
    ));
    changes
        .into_iter()
        .try_for_each(|event| events::insert(db, &NewEvent { event, origin: None }))?;
    rows.iter().try_for_each(|row| save(db, row))
}

/// With no `earlier` snapshot, nothing shows that a part is new to the node.
fn reconcile(
    rows: &mut Vec<Row>,
    node: &str,
    at: Timestamp,
    snapshot: &Snapshot,
    earlier: Option<&Snapshot>,
) -> Vec<Event> {
    let (all, mut changes) = (PartObservation::all(snapshot), Vec::new());
    let mut new: Vec<_> = all.iter().filter(|seen| !seen.serial.is_empty()).collect();
    let mut unseen: Vec<_> =
        rows.iter_mut().map(|(_, stay)| stay).filter(|it| it.removed.is_none()).collect();
    // Cheap drives share a serial, so those that are where they were are paired first.
    for may_have_moved in [false, true] {
        unseen.retain_mut(|stay| {
            let is_it = |seen: &&PartObservation| {
                (seen.kind, seen.serial) == (stay.description.kind, &stay.description.serial)
                    && (may_have_moved || seen.identity == stay.identity)
            };
            new.iter().position(is_it).map(|index| stay.see(new.remove(index), at)).is_none()
        });
    }
    unseen.retain(|stay| !may_be_hidden(stay, snapshot, &all));
    for stay in &mut unseen {
        stay.removed = Some(at);
        changes.push(Event::part(node, &stay.description, PartChange::Removed, at));
    }
    let before = earlier.map(PartObservation::all);
    let begin = |seen: &PartObservation| {
        let replaced = unseen.iter().find(|gone| gone.identity == seen.identity);
        let mut stay = Stay::begin(node, seen, at, replaced.map(|gone| &**gone));
        stay.see(seen, at);
        // A newer agent, or a dump, may show the serial of what was there all along.
        let was_there = |before: &Vec<PartObservation>| {
            before.iter().any(|it| it.serial.is_empty() && it.identity == seen.identity)
        };
        if before.as_ref().is_some_and(|before| !was_there(before)) {
            changes.push(Event::part(node, &stay.description, PartChange::Fitted, at));
        }
        (None, stay)
    };
    let begun: Vec<_> = new.into_iter().map(begin).collect();
    rows.extend(begun);
    changes
}

fn save(db: &Connection, (id, stay): &Row) -> Result<()> {
    db.prepare_cached("INSERT OR REPLACE INTO stays VALUES (?, ?, ?, ?, ?, ?, ?)")?
        .execute(params![
            id,
            stay.description.serial,
            stay.node,
            stay.removed.map(Timestamp::as_second),
            !stay.faults.is_empty(),
            stay.words(),
            Json(stay)
        ])
        .map(drop)
}

/// The parts of a node that is forgotten keep their records.
pub fn end_all(db: &Connection, node: &str, at: Timestamp) -> Result<()> {
    db.prepare_cached(
        "UPDATE stays SET removed = ?2, stay = json_set(stay, '$.removed', ?3)
         WHERE node = ?1 AND removed IS NULL",
    )?
    .execute(params![node, at.as_second(), at.to_string()])
    .map(drop)
}

/// All the stays of the first `limit` serials from `from` on that have a stay with `word` in it.
pub fn select(db: &Connection, from: &str, word: &str, limit: u32) -> Result<Vec<Stay>> {
    db.prepare_cached(
        "SELECT stay FROM stays WHERE serial IN (
             SELECT DISTINCT serial FROM stays WHERE serial >= ? AND instr(words, ?)
             ORDER BY serial LIMIT ?)
         ORDER BY serial, id",
    )?
    .query_map(params![from, word, limit], |row| Ok(row.get::<_, Json<_>>(0)?.0))?
    .collect()
}

pub fn is_empty(db: &Connection) -> Result<bool> {
    db.query_row("SELECT NOT EXISTS (SELECT 1 FROM stays)", [], |row| row.get(0))
}

pub fn prune(db: &Connection) -> Result<()> {
    db.prepare_cached(
        "DELETE FROM stays WHERE id IN (
             SELECT id FROM stays WHERE removed NOT NULL
             ORDER BY has_faults DESC, removed DESC LIMIT -1 OFFSET ?)",
    )?
    .execute([MAX_ENDED_STAYS])
    .map(drop)
}
