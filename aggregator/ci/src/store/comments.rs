//! How far each pull's comments have been read.

use jiff::Timestamp;
use nodewell_sqlite::Json;
use rusqlite::params;

use super::columns::{json, time};
use super::connection::Store;
use crate::decide::commands::cursor::Cursor;
use crate::error::Result;
use crate::model::ids::{PullId, RepoName};

impl Store {
    /// Commands in comments older than this time are ignored.
    pub fn comments_since(&self, repo: &RepoName) -> Result<Option<Timestamp>> {
        let sql = "SELECT time FROM comments_since WHERE repo = ?";
        Ok(self.row(sql, [repo], |row| time(row, "time"))?.flatten())
    }

    pub fn set_comments_since(&self, repo: &RepoName, time: Timestamp) -> Result<()> {
        self.execute(
            "REPLACE INTO comments_since VALUES (?, ?)",
            params![repo, time.as_millisecond()],
        )
    }

    pub fn cursor(&self, repo: &RepoName, pull: &PullId) -> Result<Cursor> {
        let sql = "SELECT bookmark FROM bookmarks WHERE repo = ? AND pull = ?";
        Ok(self.row(sql, params![repo, pull], |row| json(row, "bookmark"))?.unwrap_or_default())
    }

    pub fn edit_cursor(
        &self,
        repo: &RepoName,
        pull: &PullId,
        edit: impl FnOnce(&mut Cursor),
    ) -> Result<()> {
        let mut cursor = self.cursor(repo, pull)?;
        edit(&mut cursor);
        self.execute("REPLACE INTO bookmarks VALUES (?, ?, ?)", params![repo, pull, Json(cursor)])
    }
}
