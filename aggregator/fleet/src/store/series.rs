//! The `series` and `buckets` tables. As buckets age, they are merged into wider ones.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use prost::Message;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, Result, params};

use crate::model::series::{Bucket, Point, Series, SeriesName, SeriesQuery, Spread};

const HOUR: u32 = 3_600;
const DAY: u32 = 24 * HOUR;

/// The width of a bucket, and the age up to which it is kept, in seconds.
pub const RETENTION: [(u32, u32); 4] =
    [(60, 6 * HOUR), (15 * 60, 3 * DAY), (4 * HOUR, 30 * DAY), (DAY, 400 * DAY)];
const MAX_SERIES_OF_A_NODE: usize = 4_000;

/// The `spreads` column.
#[derive(Message)]
struct Packed {
    #[prost(uint32, repeated, tag = "1")]
    numbers: Vec<u32>,
    /// For each series its least, mean and greatest value.
    #[prost(float, repeated, tag = "2")]
    values: Vec<f32>,
    /// For each series its last value, which the first release did not keep.
    #[prost(float, repeated, tag = "3")]
    lasts: Vec<f32>,
}

pub fn insert(db: &Connection, node: &str, bucket: &Bucket) -> Result<()> {
    let names = names(db, node)?;
    let mut known = HashMap::<_, Vec<_>>::new();
    names
        .iter()
        .for_each(|(&number, name)| known.entry(key(name)).or_default().push((number, name)));
    let mut unused = names.last_key_value().map_or(0, |(last, _)| last + 1)..;
    let mut room = MAX_SERIES_OF_A_NODE.saturating_sub(names.len());

    let mut spreads = Vec::new();
    for (name, spread) in &bucket.spreads {
        let in_its_place = known.get(&key(name)).map_or(&[][..], Vec::as_slice);
        // A serial that goes missing for a time, or first appears, does not mean another part.
        let same =
            in_its_place.iter().find(|(_, stored)| stored.serial == name.serial).or_else(|| {
                in_its_place
                    .last()
                    .filter(|(_, stored)| stored.serial.is_empty() || name.serial.is_empty())
            });
        let (number, is_stored) = match same {
            Some(&(number, _)) if name.serial.is_empty() && !names[&number].serial.is_empty() => {
                (number, true)
            }
            Some(&(number, stored)) => {
                (number, (&stored.subject, &stored.serial) == (&name.subject, &name.serial))
            }
            None if room == 0 => continue,
            None => {
                room -= 1;
                (unused.next().unwrap_or_default(), false)
            }
        };
        if !is_stored {
            db.prepare_cached("INSERT OR REPLACE INTO series VALUES (?, ?, ?, ?, ?, ?, ?)")?
                .execute(params![
                    node,
                    number,
                    name.check,
                    name.identity,
                    name.key,
                    name.subject,
                    name.serial
                ])?;
        }
        spreads.push((number, *spread));
    }
    insert_packed(db, node, RETENTION[0].0, bucket.at.as_second(), spreads)
}

pub fn select(db: &Connection, node: &str, query: &SeriesQuery) -> Result<Vec<Series>> {
    let is_wanted = |name: &SeriesName| {
        [&name.identity, &name.serial]
            .iter()
            .any(|it| query.check.matches(&name.check, &name.subject, it))
            && query.key.as_ref().is_none_or(|key| *key == name.key)
    };
    let wanted = names(db, node)?.into_iter().filter(|(_, name)| is_wanted(name));
    let mut found: BTreeMap<_, _> =
        wanted.map(|(number, name)| (number, Series { name, points: Vec::new() })).collect();

    let mut statement = db.prepare_cached(
        "SELECT at, seconds, spreads FROM buckets WHERE node = ? AND at + seconds > ?
         ORDER BY at, rowid",
    )?;
    for row in statement.query_map(params![node, query.since.as_second()], |row| row.try_into())? {
        let (at, seconds, packed): (i64, u32, Packed) = row?;
        let at = Timestamp::from_second(at).unwrap_or_default();
        for (number, Spread { min, mean, max, last, .. }) in packed.spreads() {
            if let Some(series) = found.get_mut(&number) {
                series.points.push(Point { at, seconds, min, mean, max, last });
            }
        }
    }
    Ok(found.into_values().filter(|series| !series.points.is_empty()).collect())
}

pub fn downsample(db: &Connection, node: &str, now: Timestamp) -> Result<()> {
    for (tier, (width, kept)) in RETENTION.into_iter().enumerate() {
        let wider = RETENTION.get(tier + 1).map(|&(wider, _)| wider);
        let start_of = |at: i64| at - at.rem_euclid(wider.unwrap_or(1).into());
        // Only whole wider buckets are made, so that each is made once.
        let before = start_of(now.as_second() - i64::from(kept));
        let mut old: Vec<(i64, Packed)> = db
            .prepare_cached(
                "DELETE FROM buckets WHERE node = ? AND seconds = ? AND at < ?
                 RETURNING at, spreads",
            )?
            .query_map(params![node, width, before], |row| row.try_into())?
            .collect::<Result<_>>()?;
        old.sort_by_key(|(at, _)| *at);
        match wider {
            Some(wider) => {
                let mut merged: BTreeMap<i64, BTreeMap<u32, Spread>> = BTreeMap::new();
                for (at, packed) in old {
                    let into = merged.entry(start_of(at)).or_default();
                    for (number, spread) in packed.spreads() {
                        into.entry(number).and_modify(|sum| sum.merge(spread)).or_insert(spread);
                    }
                }
                for (at, spreads) in merged {
                    insert_packed(db, node, wider, at, spreads)?;
                }
            }
            None if old.is_empty() => {}
            None => drop_unused_names(db, node)?,
        }
    }
    Ok(())
}

fn drop_unused_names(db: &Connection, node: &str) -> Result<()> {
    let mut used = BTreeSet::new();
    let mut statement = db.prepare("SELECT spreads FROM buckets WHERE node = ?")?;
    for packed in statement.query_map([node], |row| row.get::<_, Packed>(0))? {
        used.extend(packed?.numbers);
    }
    for number in names(db, node)?.into_keys().filter(|number| !used.contains(number)) {
        db.execute("DELETE FROM series WHERE node = ? AND number = ?", params![node, number])?;
    }
    Ok(())
}

fn names(db: &Connection, node: &str) -> Result<BTreeMap<u32, SeriesName>> {
    db.prepare_cached(
        "SELECT number, check_id, identity, key, subject, serial FROM series WHERE node = ?",
    )?
    .query_map([node], |row| {
        let (number, check, identity, key, subject, serial) = row.try_into()?;
        Ok((number, SeriesName { check, identity, key, subject, serial }))
    })?
    .collect()
}

fn key(name: &SeriesName) -> [&str; 3] {
    [&name.check, &name.identity, &name.key]
}

fn insert_packed(
    db: &Connection,
    node: &str,
    seconds: u32,
    at: i64,
    spreads: impl IntoIterator<Item = (u32, Spread)>,
) -> Result<()> {
    let mut packed = Packed::default();
    for (number, spread) in spreads {
        packed.numbers.push(number);
        packed.values.extend([spread.min, spread.mean, spread.max]);
        packed.lasts.push(spread.last);
    }
    db.prepare_cached("INSERT INTO buckets VALUES (?, ?, ?, ?)")?
        .execute(params![node, seconds, at, packed.encode_to_vec()])
        .map(drop)
}

impl Packed {
    fn spreads(&self) -> impl Iterator<Item = (u32, Spread)> {
        let spread = |(index, &[min, mean, max]): (usize, &[f32; 3])| Spread {
            min,
            mean,
            max,
            last: self.lasts.get(index).copied().unwrap_or(mean),
            weight: 1.0,
        };
        self.numbers.iter().copied().zip(self.values.as_chunks().0.iter().enumerate().map(spread))
    }
}

impl FromSql for Packed {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        Self::decode(value.as_blob()?).map_err(FromSqlError::other)
    }
}
