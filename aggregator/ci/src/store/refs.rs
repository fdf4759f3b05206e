//! Where each branch and tag stood when its move was last recorded.

use std::collections::BTreeMap;

use nodewell_git::Sha;
use rusqlite::params;

use super::columns::sha;
use super::connection::Store;
use crate::error::Result;
use crate::model::ids::{RefName, RepoName};

impl Store {
    /// `None` for a repository that was never seen.
    pub fn known_refs(&self, repo: &RepoName) -> Result<Option<BTreeMap<String, Sha>>> {
        if !self.exists("SELECT 1 FROM repos WHERE name = ? AND is_seen", [repo])? {
            return Ok(None);
        }
        let sql = "SELECT ref, sha FROM refs WHERE repo = ?";
        let refs = self.rows(sql, [repo], |row| Ok((row.get("ref")?, sha(row, "sha")?)))?;
        Ok(Some(refs.into_iter().collect()))
    }

    pub fn mark_seen(&self, repo: &RepoName) -> Result<()> {
        self.execute(
            "INSERT INTO repos (name) VALUES (?) ON CONFLICT DO UPDATE SET is_seen = TRUE",
            [repo],
        )
    }

    /// `None` forgets the ref. Returns whether that changed anything.
    pub fn set_ref(&self, repo: &RepoName, full_ref: &RefName, sha: Option<&Sha>) -> Result<bool> {
        match sha {
            Some(sha) => self.execute(
                "INSERT INTO refs VALUES (?1, ?2, ?3)
                 ON CONFLICT DO UPDATE SET sha = ?3 WHERE sha != ?3",
                params![repo, full_ref, sha.as_str()],
            )?,
            None => self
                .execute("DELETE FROM refs WHERE repo = ? AND ref = ?", params![repo, full_ref])?,
        }
        Ok(self.0.changes() > 0)
    }
}
