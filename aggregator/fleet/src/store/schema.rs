//! The database's version, and the way from each to the next.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};

/// `PRAGMA user_version` counts those applied. One that was released is never changed.
pub const MIGRATIONS: [&str; 2] =
    [include_str!("migrations/1-nodes.sql"), include_str!("migrations/2-series.sql")];

pub fn open(path: &Path) -> Result<Connection, Box<dyn std::error::Error + Send + Sync>> {
    // Even opening it for writing could change a newer one's bytes.
    let version = if path.exists() { version(path)? } else { 0 };
    let Some(missing) = MIGRATIONS.get(version as usize..) else {
        let ours = MIGRATIONS.len();
        return Err(format!(
            "it has version {version}, and this nodewell knows only up to {ours}; \
             run the newer nodewell, or restore a backup"
        )
        .into());
    };
    let mut connection = Connection::open(path)?;
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864",
    )?;
    if !missing.is_empty() {
        let transaction = connection.transaction()?;
        missing.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        transaction.commit()?;
    }
    Ok(connection)
}

fn version(path: &Path) -> rusqlite::Result<u32> {
    Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?.pragma_query_value(
        None,
        "user_version",
        |row| row.get(0),
    )
}
