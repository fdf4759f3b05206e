//! The formats of `ci.sqlite`. A migration that was released never changes.

#[cfg(test)]
mod tests;

use std::path::Path;

use nodewell_sqlite::Migration;
use rusqlite::{Connection, params};

pub const ALL: &[Migration] = &[
    Migration::sql(1, include_str!("1-first.sql")),
    Migration {
        version: 2,
        sql: concat!(include_str!("2-pipelines.sql"), include_str!("2-developers.sql")),
        code: Some(name_archives),
    },
];

/// The placeholder for the sandbox of a run that was running in the first format.
pub const UNRECORDED_SANDBOX: &str = "unrecorded";

/// The first format kept one archive for a run, and did not record whether there was one. A run
/// whose log is lost too may have had one, so that one counts as gone.
fn name_archives(db: &Connection) -> rusqlite::Result<()> {
    const EVICTED: &str = "==> the log and artifacts were removed to stay within --results-max\n";
    let state_dir = db.path().and_then(|path| Path::new(path).parent()).unwrap_or(Path::new("."));
    let mut select = db.prepare("SELECT id, attempts FROM runs WHERE attempts > 0")?;
    let runs = select.query_map([], |row| Ok((row.get::<_, String>(0)?, row.get::<_, u32>(1)?)))?;
    for (id, attempt) in runs.collect::<rusqlite::Result<Vec<_>>>()? {
        let (archive, log) = (format!("{id}.tar"), state_dir.join(format!("logs/{id}.log")));
        let has_log = log.metadata().is_ok_and(|file| {
            file.len() != EVICTED.len() as u64
                || std::fs::read(&log).is_ok_and(|it| it != EVICTED.as_bytes())
        });
        if has_log && !state_dir.join("artifacts").join(&archive).exists() {
            continue;
        }
        let sql = "UPDATE attempts SET archive = ? WHERE run = ? AND number = ?";
        db.prepare_cached(sql)?.execute(params![archive, id, attempt])?;
        let sql =
            "UPDATE runs SET state = json_replace(state, '$.ended.passed.archive', ?) WHERE id = ?";
        db.prepare_cached(sql)?.execute([archive, id])?;
    }
    db.execute_batch(include_str!("2-skips.sql"))
}
