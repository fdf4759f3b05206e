//! Values as columns, and runs and attempts as rows.

use std::fmt::Display;
use std::str::FromStr;

use jiff::Timestamp;
use nodewell_git::Sha;
use nodewell_sqlite::Json;
use rusqlite::Row;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use serde::de::DeserializeOwned;

use crate::model::attempt::AttemptRecord;
use crate::model::ids::{EntryId, PipelineId, PullId, RefName, RepoName, RunId};
use crate::model::revision::{Merge, Revision};
use crate::model::run::Run;
use crate::model::state::Archive;

macro_rules! text_columns {
    ($($name:ty),*) => {$(
        impl ToSql for $name {
            fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
                (**self).to_sql(column)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_str().map(Self::from)
            }
        }
    )*};
}

text_columns!(RunId, PipelineId, EntryId, RepoName, RefName, PullId);

/// An enum that is stored as its name.
pub struct Name<T>(pub T);

impl<T: Display> ToSql for Name<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.0.to_string().to_sql(column)
    }
}

impl<T: FromStr<Err = strum::ParseError>> FromSql for Name<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_str()?.parse().map(Self).map_err(FromSqlError::other)
    }
}

pub fn name<T: FromStr<Err = strum::ParseError>>(
    row: &Row<'_>,
    column: &str,
) -> rusqlite::Result<T> {
    Ok(row.get::<_, Name<T>>(column)?.0)
}

pub fn json<T: DeserializeOwned>(row: &Row<'_>, column: &str) -> rusqlite::Result<T> {
    Ok(row.get::<_, Json<T>>(column)?.0)
}

pub fn sha(row: &Row<'_>, column: &str) -> rusqlite::Result<Sha> {
    Ok(Sha::try_from(row.get::<_, String>(column)?).map_err(FromSqlError::other)?)
}

pub fn optional_sha(row: &Row<'_>, column: &str) -> rusqlite::Result<Option<Sha>> {
    row.get::<_, Option<String>>(column)?.map(|_| sha(row, column)).transpose()
}

pub fn number(row: &Row<'_>, column: &str) -> rusqlite::Result<u64> {
    Ok(row.get::<_, i64>(column)?.cast_unsigned())
}

pub fn time(row: &Row<'_>, column: &str) -> rusqlite::Result<Option<Timestamp>> {
    let millis = row.get::<_, Option<i64>>(column)?;
    Ok(millis.and_then(|millis| Timestamp::from_millisecond(millis).ok()))
}

pub fn millis(time: Option<Timestamp>) -> Option<i64> {
    time.map(Timestamp::as_millisecond)
}

pub fn limit(count: usize) -> i64 {
    i64::try_from(count).unwrap_or(i64::MAX)
}

pub fn run(row: &Row<'_>) -> rusqlite::Result<Run> {
    let merge = match Option::zip(row.get("base_ref")?, optional_sha(row, "base_sha")?) {
        Some((base_ref, base)) => {
            Some(Merge { pull: row.get("pull")?, head: sha(row, "head_sha")?, base_ref, base })
        }
        None => None,
    };
    Ok(Run {
        id: row.get("id")?,
        pipeline: row.get("pipeline")?,
        number: number(row, "number")?,
        revision: Revision {
            repo: row.get("repo")?,
            event: name(row, "event")?,
            full_ref: row.get("ref")?,
            sha: sha(row, "sha")?,
            merge,
        },
        summary: json(row, "summary")?,
        workflow: row.get("workflow")?,
        cell: row.get("cell")?,
        node: row.get("node")?,
        attempts: row.get("attempts")?,
        created_at: time(row, "created_at")?.unwrap_or_default(),
        started_at: time(row, "started_at")?,
        finished_at: time(row, "finished_at")?,
        state: json(row, "state")?,
        rules: json(row, "rules")?,
        marks: json(row, "marks")?,
    })
}

pub fn attempt(row: &Row<'_>) -> rusqlite::Result<AttemptRecord> {
    Ok(AttemptRecord {
        number: row.get("number")?,
        status: name(row, "status")?,
        cause: row.get::<_, Option<Name<_>>>("cause")?.map(|cause| cause.0),
        reason: row.get("reason")?,
        node: row.get("node")?,
        started_at: time(row, "started_at")?,
        finished_at: time(row, "finished_at")?,
        archive: row.get::<_, Option<String>>("archive")?.map(Archive),
        report: Default::default(),
    })
}
