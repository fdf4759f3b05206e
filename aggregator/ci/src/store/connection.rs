//! One connection. Each table's file adds its queries.

use std::path::Path;

use nodewell_sqlite::{self as sqlite, Origin};
use rusqlite::{Connection, Params, Row};

use super::migrations;
use crate::error::Result;

/// More than there are queries, so that none is compiled twice.
const CACHED_STATEMENTS: usize = 128;

pub struct Store(pub(super) Connection);

impl Store {
    pub fn open(path: &Path) -> Result<(Self, Origin)> {
        let opened = sqlite::open(path, migrations::ALL)?;
        Ok((Self::new(opened.connection), opened.origin))
    }

    pub(super) fn open_to_read(path: &Path) -> Result<Self> {
        Ok(Self::new(sqlite::open_to_read(path)?))
    }

    fn new(connection: Connection) -> Self {
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        Self(connection)
    }

    /// The caller has acted on the [`Origin`], in this transaction.
    pub fn mark_in_use(&self) -> Result<()> {
        Ok(sqlite::mark_in_use(&self.0)?)
    }

    pub(super) fn rows<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: fn(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.0.prepare_cached(sql)?.query_map(values, read)?.collect::<rusqlite::Result<_>>()?)
    }

    pub(super) fn row<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: fn(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.0.prepare_cached(sql)?.query_map(values, read)?.next().transpose()?)
    }

    pub(super) fn exists(&self, sql: &str, values: impl Params) -> Result<bool> {
        Ok(self.0.prepare_cached(sql)?.exists(values)?)
    }

    pub(super) fn execute(&self, sql: &str, values: impl Params) -> Result<()> {
        self.0.prepare_cached(sql)?.execute(values)?;
        Ok(())
    }
}
