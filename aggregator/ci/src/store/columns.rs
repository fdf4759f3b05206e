//! Runs and attempts as rows.

use jiff::Timestamp;
use rusqlite::Row;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::run::{AttemptRecord, Run};

/// A value that is stored as the word that names it in JSON, or as NULL.
pub struct Word<T>(pub T);

impl<T: Serialize> ToSql for Word<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        let value = serde_json::to_value(&self.0)
            .map_err(|bad| rusqlite::Error::ToSqlConversionFailure(bad.into()))?;
        value.as_str().to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Word<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_value(Value::from(value.as_str_or_null()?))
            .map(Self)
            .map_err(FromSqlError::other)
    }
}

pub fn word<T: DeserializeOwned>(row: &Row<'_>, column: &str) -> rusqlite::Result<T> {
    Ok(row.get::<_, Word<T>>(column)?.0)
}

pub fn time(row: &Row<'_>, column: &str) -> rusqlite::Result<Option<Timestamp>> {
    Ok(row
        .get::<_, Option<i64>>(column)?
        .and_then(|millis| Timestamp::from_millisecond(millis).ok()))
}

pub fn millis(time: Option<Timestamp>) -> Option<i64> {
    time.map(Timestamp::as_millisecond)
}

pub fn run(row: &Row<'_>) -> rusqlite::Result<Run> {
    let schedule =
        serde_json::from_str(&row.get::<_, String>("schedule")?).map_err(FromSqlError::other)?;
    Ok(Run {
        id: row.get("id")?,
        repo: row.get("repo")?,
        workflow: row.get("workflow")?,
        event: word(row, "event")?,
        full_ref: row.get("ref")?,
        pull: row.get("pull")?,
        sha: word(row, "sha")?,
        head_sha: word(row, "head_sha")?,
        base_ref: row.get("base_ref")?,
        base_sha: word(row, "base_sha")?,
        status: word(row, "status")?,
        cause: word(row, "cause")?,
        reason: row.get("reason")?,
        node: row.get("node")?,
        attempts: row.get("attempts")?,
        created_at: time(row, "created_at")?.unwrap_or_default(),
        started_at: time(row, "started_at")?,
        finished_at: time(row, "finished_at")?,
        schedule,
    })
}

pub fn attempt(row: &Row<'_>) -> rusqlite::Result<AttemptRecord> {
    Ok(AttemptRecord {
        number: row.get("number")?,
        status: word(row, "status")?,
        cause: word(row, "cause")?,
        reason: row.get("reason")?,
        node: row.get("node")?,
        started_at: time(row, "started_at")?,
        finished_at: time(row, "finished_at")?,
        report: Default::default(),
    })
}
