//! Open pulls and their approvals.

use jiff::Timestamp;
use nodewell_git::Sha;
use rusqlite::{Row, params};

use super::columns::{Word, time, word};
use super::{Result, Store};
use crate::run::Run;

#[derive(Clone, Debug)]
pub struct KnownPull {
    pub id: String,
    pub head: Sha,
    pub base_ref: String,
    /// When it was first seen at this head.
    pub seen_at: Timestamp,
    pub tested: Option<Tested>,
}

/// What a pull's newest runs are of.
#[derive(Clone, Debug)]
pub struct Tested {
    pub base: Sha,
    pub sha: Sha,
    pub conflict: Option<String>,
}

impl Store {
    /// Whether this is the first sight of them.
    pub fn see_pull_refs(&self, repo: &str) -> Result<bool> {
        Ok(self.0.execute("INSERT OR IGNORE INTO pull_repos VALUES (?)", [repo])? > 0)
    }

    pub fn pulls(&self, repo: &str) -> Result<Vec<KnownPull>> {
        self.rows("SELECT * FROM pulls WHERE repo = ?", [repo], pull)
    }

    pub fn pull(&self, repo: &str, id: &str) -> Result<Option<KnownPull>> {
        Ok(self.rows("SELECT * FROM pulls WHERE repo = ? AND id = ?", [repo, id], pull)?.pop())
    }

    pub fn save_pull(&self, repo: &str, pull: &KnownPull) -> Result<()> {
        let tested = pull.tested.as_ref();
        let sql = "INSERT OR REPLACE INTO pulls VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
        self.0.prepare_cached(sql)?.execute(params![
            repo,
            pull.id,
            Word(&pull.head),
            pull.base_ref,
            pull.seen_at.as_millisecond(),
            Word(tested.map(|tested| &tested.base)),
            Word(tested.map(|tested| &tested.sha)),
            tested.and_then(|tested| tested.conflict.as_deref()),
        ])?;
        Ok(())
    }

    pub fn forget_pull(&self, repo: &str, id: &str) -> Result<()> {
        self.0.execute("DELETE FROM pulls WHERE repo = ? AND id = ?", [repo, id])?;
        self.0.execute("DELETE FROM approvals WHERE repo = ? AND pull = ?", [repo, id])?;
        Ok(())
    }

    pub fn approved(&self, repo: &str, pull: &str) -> Result<Option<Sha>> {
        let sql = "SELECT head_sha FROM approvals WHERE repo = ? AND pull = ?";
        Ok(self.rows(sql, [repo, pull], |row| word(row, "head_sha"))?.pop())
    }

    pub fn set_approved(&self, repo: &str, pull: &str, head: &Sha) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO approvals VALUES (?, ?, ?)";
        self.0.execute(sql, [repo, pull, head.as_str()])?;
        Ok(())
    }

    pub fn pending_runs_of_pull(&self, repo: &str, pull: &str) -> Result<Vec<Run>> {
        let runs = self.runs_where("repo = ? AND pull = ?", [repo, pull])?;
        Ok(runs.into_iter().filter(Run::is_pending).collect())
    }

    /// Those of a pull's merged commit.
    pub fn runs_of_pull(&self, repo: &str, pull: &str, sha: &Sha) -> Result<Vec<Run>> {
        self.runs_where("repo = ? AND pull = ? AND sha = ?", [repo, pull, sha.as_str()])
    }
}

fn pull(row: &Row<'_>) -> rusqlite::Result<KnownPull> {
    let commits = Option::zip(word(row, "base_sha")?, word(row, "sha")?);
    let conflict = row.get("conflict")?;
    Ok(KnownPull {
        id: row.get("id")?,
        head: word(row, "head_sha")?,
        base_ref: row.get("base_ref")?,
        seen_at: time(row, "seen_at")?.unwrap_or_default(),
        tested: commits.map(|(base, sha)| Tested { base, sha, conflict }),
    })
}
