//! `ci.sqlite`: runs, their attempts, and where each ref was last seen.

mod columns;
mod merge_queue;
mod nodes;
mod outbox;
mod pulls;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use nodewell_git::Sha;
use nodewell_runner::spec::Revision;
use rusqlite::{Connection, OpenFlags, Params, Row, ToSql, params};

use self::columns::{Word, millis, word};
pub use self::outbox::Letter;
pub use self::pulls::{KnownPull, Tested};
use crate::run::{AttemptRecord, Run, Status};

/// The format's version is how many have been applied. A released one never changes.
const MIGRATIONS: &[&str] = &[concat!(
    include_str!("0001.sql"),
    include_str!("outbox.sql"),
    include_str!("nodes.sql"),
    include_str!("pulls.sql"),
    include_str!("merge_queue.sql")
)];

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot open {}", path.display())]
    Open { path: PathBuf, source: rusqlite::Error },
    #[error("{} has format {version}, from a newer nodewell; this one reads up to {}", path.display(), MIGRATIONS.len())]
    Newer { path: PathBuf, version: u32 },
    #[error("the database of runs failed: {0}")]
    Query(rusqlite::Error),
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Query(error)
    }
}

pub type Result<T> = std::result::Result<T, StoreError>;

#[derive(Default, serde::Deserialize)]
pub struct Filter {
    pub repo: Option<String>,
    #[serde(rename = "ref")]
    pub full_ref: Option<String>,
    pub workflow: Option<String>,
    pub status: Option<Status>,
    /// Any of its attempts was there.
    pub node: Option<String>,
}

pub struct Store(Connection);

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let cannot_open = |source| StoreError::Open { path: path.to_owned(), source };
        let db = Connection::open(path).map_err(cannot_open)?;
        let version: u32 =
            db.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(cannot_open)?;
        let Some(missing) = MIGRATIONS.get(version as usize..) else {
            return Err(StoreError::Newer { path: path.to_owned(), version });
        };
        // FULL, since a result that was shown must not be run again after a power cut.
        db.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON",
        )
        .map_err(cannot_open)?;
        for (version, migration) in (version + 1..).zip(missing) {
            db.execute_batch(&format!(
                "BEGIN; {migration}; PRAGMA user_version = {version}; COMMIT"
            ))
            .map_err(cannot_open)?;
        }
        Ok(Self(db))
    }

    /// A second connection to a database that is open. It sees what is on disk, and waits for no write.
    pub fn open_to_read(path: &Path) -> Result<Self> {
        let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY);
        db.map(Self).map_err(|source| StoreError::Open { path: path.to_owned(), source })
    }

    /// Keeps all of what `work` writes, or none of it.
    pub fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction = self.0.unchecked_transaction()?;
        let value = work()?;
        transaction.commit()?;
        Ok(value)
    }

    fn rows<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: fn(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.0.prepare_cached(sql)?.query_map(values, read)?.collect::<rusqlite::Result<_>>()?)
    }

    fn runs_where(&self, condition: &str, values: impl Params) -> Result<Vec<Run>> {
        self.rows(&format!("SELECT * FROM runs WHERE {condition}"), values, columns::run)
    }

    pub fn run(&self, id: &str) -> Result<Option<Run>> {
        Ok(self.runs_where("id = ?", [id])?.pop())
    }

    /// Oldest first.
    pub fn with_status(&self, status: Status) -> Result<Vec<Run>> {
        self.runs_where("status = ? ORDER BY position", [Word(status)])
    }

    pub fn held_for_credential(&self) -> Result<Vec<Run>> {
        self.runs_where("schedule ->> 'hold' = 'credential'", [])
    }

    pub fn runs_of(&self, subject: &Revision) -> Result<Vec<Run>> {
        let Revision { repo, event, full_ref, sha, .. } = subject;
        let condition = "repo = ? AND event = ? AND ref = ? AND sha = ? ORDER BY position";
        self.runs_where(condition, params![repo, Word(event), full_ref, Word(sha)])
    }

    /// Newest first, from just after the run `after`.
    pub fn list(&self, filter: &Filter, after: Option<&str>, limit: usize) -> Result<Vec<Run>> {
        let status = filter.status.map(Status::as_str);
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        let conditions = [
            ("repo = :repo", ":repo", filter.repo.as_deref()),
            ("ref = :ref", ":ref", filter.full_ref.as_deref()),
            ("workflow = :workflow", ":workflow", filter.workflow.as_deref()),
            ("status = :status", ":status", status),
            (
                "(node = :node OR attempts > 1
                    AND EXISTS (SELECT 1 FROM attempts WHERE run = id AND node = :node))",
                ":node",
                filter.node.as_deref(),
            ),
            ("position < (SELECT position FROM runs WHERE id = :after)", ":after", after),
        ];
        let mut sql = "SELECT * FROM runs INDEXED BY runs_for_lists WHERE TRUE".to_owned();
        let mut values: Vec<(&str, &dyn ToSql)> = vec![(":limit", &limit)];
        for (condition, name, value) in conditions.iter().filter(|(.., value)| value.is_some()) {
            sql = format!("{sql} AND {condition}");
            values.push((name, value));
        }
        self.rows(&format!("{sql} ORDER BY position DESC LIMIT :limit"), &*values, columns::run)
    }

    pub fn count_by_status(&self) -> Result<Vec<(Status, u32)>> {
        let sql = "SELECT status, count(*) FROM runs GROUP BY status";
        self.rows(sql, [], |row| Ok((word(row, "status")?, row.get(1)?)))
    }

    pub fn save(&self, run: &Run) -> Result<()> {
        let schedule = serde_json::json!(run.schedule).to_string();
        let sql = "INSERT INTO runs VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19)
                   ON CONFLICT (id) DO UPDATE SET status = ?9, cause = ?10, reason = ?11, node = ?12,
                       attempts = ?13, started_at = ?15, finished_at = ?16, schedule = ?17";
        self.0.prepare_cached(sql)?.execute(params![
            run.id,
            run.repo,
            run.workflow,
            Word(run.event),
            run.full_ref,
            run.pull,
            Word(&run.sha),
            Word(&run.head_sha),
            Word(run.status),
            Word(run.cause),
            run.reason,
            run.node,
            run.attempts,
            run.created_at.as_millisecond(),
            millis(run.started_at),
            millis(run.finished_at),
            schedule,
            run.base_ref,
            Word(&run.base_sha),
        ])?;
        Ok(())
    }

    pub fn save_attempt(&self, run: &str, attempt: &AttemptRecord) -> Result<()> {
        self.0.prepare_cached("INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?.execute(
            params![
                run,
                attempt.number,
                Word(attempt.status),
                Word(attempt.cause),
                attempt.reason,
                attempt.node,
                millis(attempt.started_at),
                millis(attempt.finished_at),
            ],
        )?;
        Ok(())
    }

    pub fn attempts(&self, run: &str) -> Result<Vec<AttemptRecord>> {
        self.rows("SELECT * FROM attempts WHERE run = ? ORDER BY number", [run], columns::attempt)
    }

    pub fn ended_before(&self, time: Timestamp, limit: u32) -> Result<Vec<Run>> {
        self.runs_where("finished_at < ? LIMIT ?", params![time.as_millisecond(), limit])
    }

    pub fn delete(&self, run: &str) -> Result<()> {
        self.0.execute("DELETE FROM runs WHERE id = ?", [run])?;
        Ok(())
    }

    /// `None` for a repository that was never seen.
    pub fn known_refs(&self, repo: &str) -> Result<Option<BTreeMap<String, Sha>>> {
        if !self.0.prepare_cached("SELECT 1 FROM repos WHERE name = ?")?.exists([repo])? {
            return Ok(None);
        }
        let sql = "SELECT ref, sha FROM refs WHERE repo = ?";
        Ok(Some(
            self.rows(sql, [repo], |row| Ok((row.get("ref")?, word(row, "sha")?)))?
                .into_iter()
                .collect(),
        ))
    }

    pub fn set_known_refs(&self, repo: &str, refs: &BTreeMap<String, Sha>) -> Result<()> {
        self.0.execute("INSERT OR IGNORE INTO repos VALUES (?)", [repo])?;
        self.0.execute("DELETE FROM refs WHERE repo = ?", [repo])?;
        let mut insert = self.0.prepare_cached("INSERT INTO refs VALUES (?, ?, ?)")?;
        for (full_ref, sha) in refs {
            insert.execute(params![repo, full_ref, Word(sha)])?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::Hold;

    #[test]
    fn a_database_of_a_newer_version_is_refused_untouched() {
        let file = tempfile::NamedTempFile::new().unwrap();
        Connection::open(file.path()).unwrap().pragma_update(None, "user_version", 99).unwrap();
        let before = std::fs::read(file.path()).unwrap();
        assert!(matches!(Store::open(file.path()), Err(StoreError::Newer { version: 99, .. })));
        assert_eq!(std::fs::read(file.path()).unwrap(), before);
    }

    #[test]
    fn rows_of_format_1_open_whole() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let sha = "b".repeat(40);
        let rows = format!(
            r#"{}; PRAGMA user_version = 1;
            INSERT INTO runs VALUES (1, 'r1', 'a/b', 'ci', 'push', 'refs/heads/main', NULL, '{sha}', '{sha}', 'error',
                'infrastructure', 'expired', 'n1', 1, 1000, 2000, 3000, '{{"after":["x"],"hold":"credential"}}', NULL, NULL);
            INSERT INTO attempts VALUES ('r1', 1, 'error', 'infrastructure', 'expired', 'n1', 2000, 3000);"#,
            MIGRATIONS[0]
        );
        Connection::open(file.path()).unwrap().execute_batch(&rows).unwrap();
        let store = Store::open(file.path()).unwrap();
        let run = store.held_for_credential().unwrap().remove(0);
        assert_eq!(
            (run.schedule.hold, &run.schedule.after[..]),
            (Some(Hold::Credential), &["x".to_owned()][..])
        );
        assert_eq!(run.finished_at.unwrap().as_second(), 3);
        assert_eq!(
            serde_json::json!(store.attempts("r1").unwrap()),
            serde_json::json!([run.last_attempt()])
        );
    }
}
