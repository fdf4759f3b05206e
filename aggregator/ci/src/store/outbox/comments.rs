//! How far each pull's comments have been read.

use jiff::Timestamp;
use rusqlite::params;
use rusqlite::types::FromSqlError;

use super::{Result, Store};
use crate::forge::Bookmark;
use crate::run::Run;

impl Store {
    /// The first call sets it to `now`.
    pub fn comments_since(&self, repo: &str, now: Timestamp) -> Result<Timestamp> {
        let sql = "SELECT time FROM comments_since WHERE repo = ?";
        if let Some(millis) = self.rows(sql, [repo], |row| row.get(0))?.pop() {
            return Ok(Timestamp::from_millisecond(millis).unwrap_or(now));
        }
        let sql = "INSERT INTO comments_since VALUES (?, ?)";
        self.0.execute(sql, params![repo, now.as_millisecond()])?;
        Ok(now)
    }

    pub fn bookmark(&self, repo: &str, pull: &str) -> Result<Bookmark> {
        let sql = "SELECT bookmark FROM bookmarks WHERE repo = ? AND pull = ?";
        let found = self.rows(sql, [repo, pull], |row| {
            Ok(serde_json::from_str(&row.get::<_, String>(0)?).map_err(FromSqlError::other)?)
        });
        Ok(found?.pop().unwrap_or_default())
    }

    pub fn edit_bookmark(
        &self,
        repo: &str,
        pull: &str,
        edit: impl FnOnce(&mut Bookmark),
    ) -> Result<()> {
        let mut bookmark = self.bookmark(repo, pull)?;
        edit(&mut bookmark);
        let sql = "INSERT OR REPLACE INTO bookmarks VALUES (?, ?, ?)";
        self.0.execute(sql, [repo, pull, &serde_json::json!(bookmark).to_string()])?;
        Ok(())
    }

    /// Of any event, oldest first.
    pub fn runs_with_head(&self, repo: &str, head: &str) -> Result<Vec<Run>> {
        self.runs_where("head_sha = ? AND +repo = ? ORDER BY position", [head, repo])
    }
}
