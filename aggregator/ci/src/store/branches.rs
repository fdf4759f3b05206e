//! A repository's default branch, its active branches, and their latest runs.

use rusqlite::params;

use super::columns;
use super::connection::Store;
use crate::error::Result;
use crate::model::ids::{RefName, RepoName};
use crate::model::run::Run;

impl Store {
    pub fn default_branch(&self, repo: &RepoName) -> Result<Option<RefName>> {
        let sql = "SELECT default_branch FROM repos WHERE name = ?";
        Ok(self.row(sql, [repo], |row| row.get(0))?.flatten())
    }

    pub fn set_default_branch(&self, repo: &RepoName, full_ref: Option<&str>) -> Result<()> {
        let sql = "INSERT INTO repos (name, is_seen, default_branch) VALUES (?1, FALSE, ?2)
            ON CONFLICT DO UPDATE SET default_branch = ?2";
        self.execute(sql, params![repo, full_ref])
    }

    /// The branches that exist and have runs: the default one, and then the last to be pushed.
    pub fn active_branches(&self, repo: &RepoName, limit: usize) -> Result<Vec<RefName>> {
        let sql = "SELECT ref FROM (SELECT ref, (SELECT max(number) FROM pipelines
                WHERE (pipelines.repo, pipelines.ref, is_merge) = (refs.repo, refs.ref, 0))
                AS newest
              FROM refs WHERE repo = ?1 AND ref GLOB 'refs/heads/*')
            WHERE newest NOT NULL
            ORDER BY ref IS (SELECT default_branch FROM repos WHERE name = ?1) DESC,
                newest DESC LIMIT ?2";
        self.rows(sql, params![repo, columns::limit(limit)], |row| row.get(0))
    }

    /// The runs of the branch's latest pushes, newest first.
    pub fn pushed_runs(
        &self,
        repo: &RepoName,
        branch: &RefName,
        pushes: usize,
    ) -> Result<Vec<Run>> {
        let sql = "SELECT runs.* FROM (SELECT id FROM pipelines INDEXED BY pipelines_by_ref
              WHERE repo = ? AND ref = ? AND is_merge = 0
              AND (SELECT event FROM runs WHERE pipeline = pipelines.id LIMIT 1) = 'push'
              ORDER BY number DESC LIMIT ?) AS latest
            CROSS JOIN runs ON runs.pipeline = latest.id ORDER BY number DESC, position";
        self.rows(sql, params![repo, branch, columns::limit(pushes)], columns::run)
    }
}
