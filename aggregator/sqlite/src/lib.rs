//! Opens, migrates and copies the aggregator's databases. Every call blocks.
//!
//! `rusqlite_migration` needs an older `rusqlite` than ours, so the migrations are run here.

mod columns;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, OpenFlags, OptionalExtension};

pub use self::columns::Json;
use nodewell_base::state_dir::close_to_others;

/// The values of `PRAGMA application_id` that say where a file came from.
const MARK_NEW: i32 = i32::from_be_bytes(*b"nwNW");
const MARK_BACKUP: i32 = i32::from_be_bytes(*b"nwBK");

/// The step to one format. A released migration never changes.
pub struct Migration {
    /// The `user_version` that it leaves.
    pub version: u32,
    pub sql: &'static str,
    /// What SQL cannot do. It runs after `sql`, in the same transaction.
    pub code: Option<fn(&Connection) -> rusqlite::Result<()>>,
}

/// Where a database came from. It stays the same over restarts until [`mark_in_use`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The file was missing or empty.
    New,
    Backup,
    InUse,
}

pub struct Opened {
    pub connection: Connection,
    pub origin: Origin,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot open {}", path.display())]
pub struct Error {
    pub path: PathBuf,
    #[source]
    pub cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error(
        "it has format {version}, from a newer nodewell, and this one reads up to {newest}; \
         run the newer nodewell, or restore a backup"
    )]
    Newer { version: u32, newest: u32 },
    #[error("it has format {0}, which no release wrote")]
    Unreleased(u32),
    #[error(
        "after a migration a row of `{0}` would refer to nothing, so the file keeps its format"
    )]
    DanglingRow(String),
    #[error("its filesystem cannot hold SQLite's write-ahead log")]
    NoWal,
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Migration {
    pub const fn sql(version: u32, sql: &'static str) -> Self {
        Self { version, sql, code: None }
    }
}

/// Opens or makes a database for its one writer, and brings it to the last of `migrations`.
///
/// The caller holds the state directory, and has no other connection to the file yet.
pub fn open(path: &Path, migrations: &[Migration]) -> Result<Opened, Error> {
    open_or_make(path, migrations).map_err(|cause| Error { path: path.to_owned(), cause })
}

/// Opens a read-only connection to a database that is open. Writes do not block it.
pub fn open_to_read(path: &Path) -> Result<Connection, Error> {
    Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
        .map_err(|error| Error { path: path.to_owned(), cause: error.into() })
}

/// Clears the [`Origin`]. Call this in the transaction that acts on it.
pub fn mark_in_use(db: &Connection) -> rusqlite::Result<()> {
    db.pragma_update(None, "application_id", 0)
}

/// Copies a database that may be in use to an empty file, and marks the copy as a backup.
pub fn back_up(from: &Path, to: &Path) -> rusqlite::Result<()> {
    // One read transaction, so the copy is consistent and no writer waits.
    Connection::open_with_flags(from, OpenFlags::SQLITE_OPEN_READ_ONLY)?
        .execute("VACUUM INTO ?", [to.to_string_lossy()])?;
    Connection::open(to)?.pragma_update(None, "application_id", MARK_BACKUP)
}

fn open_or_make(path: &Path, migrations: &[Migration]) -> Result<Opened, Cause> {
    let is_copy = prepare_files(path)?;
    let mut db = Connection::open(path)?;
    // Closing would otherwise move a newer database's log into its file.
    db.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let version: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let newest = migrations.last().map_or(0, |last| last.version);
    if version > newest {
        return Err(Cause::Newer { version, newest });
    } else if version > 0 && migrations.iter().all(|known| known.version != version) {
        return Err(Cause::Unreleased(version));
    }
    db.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;

    // FULL, since a result that was shown must still be there after a power cut.
    db.execute_batch("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864")?;
    // The mark goes in before the change of journal mode, which hides that the file was a copy.
    if version == 0 || is_copy {
        db.pragma_update(
            None,
            "application_id",
            if version == 0 { MARK_NEW } else { MARK_BACKUP },
        )?;
    }
    let mode: String = db.query_row("PRAGMA journal_mode = WAL", [], |row| row.get(0))?;
    if mode != "wal" {
        return Err(Cause::NoWal);
    }
    if version < newest {
        migrate(&mut db, migrations.iter().filter(|step| step.version > version))?;
    }
    db.pragma_update(None, "foreign_keys", true)?;
    let origin = match db.pragma_query_value(None, "application_id", |row| row.get(0))? {
        MARK_NEW => Origin::New,
        MARK_BACKUP => Origin::Backup,
        _ => Origin::InUse,
    };
    Ok(Opened { connection: db, origin })
}

/// Makes the file if need be. Returns whether it is a copy, as all backups are: a database in use
/// has a write-ahead log, and a copy has a rollback journal.
fn prepare_files(path: &Path) -> io::Result<bool> {
    const WRITE_VERSION_OFFSET: usize = 18;
    const ROLLBACK_JOURNAL: u8 = 1;
    let file = File::options().read(true).append(true).create(true).mode(0o600).open(path)?;
    let mut header = Vec::new();
    file.take(100).read_to_end(&mut header)?;
    let is_copy = header.get(WRITE_VERSION_OFFSET) == Some(&ROLLBACK_JOURNAL);
    for suffix in ["", "-wal", "-shm"] {
        let mut name = path.as_os_str().to_owned();
        name.push(suffix);
        // SQLite would replay the log of the database that was here before into the copy.
        let is_stale = is_copy && !suffix.is_empty();
        match if is_stale { fs::remove_file(name) } else { close_to_others(name.as_ref()) } {
            Err(error) if is_stale && error.kind() != io::ErrorKind::NotFound => return Err(error),
            // A file that another user owns keeps its mode.
            _ => {}
        }
    }
    Ok(is_copy)
}

/// All steps are one transaction, so a failure leaves a file that the older release still opens.
fn migrate<'a>(
    db: &mut Connection,
    steps: impl Iterator<Item = &'a Migration>,
) -> Result<(), Cause> {
    // With foreign keys on, rebuilding a table deletes the rows that refer to it. Inside a
    // transaction this pragma does nothing.
    db.pragma_update(None, "foreign_keys", false)?;
    let transaction = db.transaction()?;
    for step in steps {
        transaction.execute_batch(step.sql)?;
        step.code.map_or(Ok(()), |code| code(&transaction))?;
        transaction.pragma_update(None, "user_version", step.version)?;
    }
    let dangling = transaction.query_row("PRAGMA foreign_key_check", [], |row| row.get(0));
    match dangling.optional()? {
        Some(table) => Err(Cause::DanglingRow(table)),
        None => Ok(transaction.commit()?),
    }
}
