//! Open pulls and their approvals.

use nodewell_git::Sha;
use rusqlite::{Row, params};

use super::columns::{optional_sha, sha, time};
use super::connection::Store;
use crate::error::Result;
use crate::model::ids::{PullId, RepoName};
use crate::model::pull::{KnownPull, OpenPull, Tested};
use crate::settings::Repo;

impl Store {
    pub fn has_seen_pull_refs(&self, repo: &RepoName) -> Result<bool> {
        self.exists("SELECT 1 FROM pull_repos WHERE name = ?", [repo])
    }

    pub fn see_pull_refs(&self, repo: &RepoName) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO pull_repos VALUES (?)", [repo])
    }

    pub fn pulls(&self, repo: &RepoName) -> Result<Vec<KnownPull>> {
        self.rows("SELECT * FROM pulls WHERE repo = ?", [repo], pull)
    }

    pub fn pull(&self, repo: &RepoName, id: &PullId) -> Result<Option<KnownPull>> {
        self.row("SELECT * FROM pulls WHERE repo = ? AND id = ?", params![repo, id], pull)
    }

    pub fn save_pull(&self, repo: &RepoName, pull: &KnownPull) -> Result<()> {
        let tested = pull.tested.as_ref();
        self.execute(
            "REPLACE INTO pulls VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                repo,
                pull.id,
                pull.head.as_str(),
                pull.base_ref,
                pull.seen_at.as_millisecond(),
                tested.map(|tested| tested.base.as_str()),
                tested.map(|tested| tested.sha.as_str()),
                tested.and_then(|tested| tested.conflict.as_deref()),
            ],
        )
    }

    pub fn forget_pull(&self, repo: &RepoName, id: &PullId) -> Result<()> {
        self.execute("DELETE FROM pulls WHERE repo = ? AND id = ?", params![repo, id])?;
        self.execute("DELETE FROM approvals WHERE repo = ? AND pull = ?", params![repo, id])
    }

    /// A stranger's pull runs only at a commit that someone has approved.
    pub fn lacks_approval(&self, repo: &Repo, pull: &OpenPull) -> Result<bool> {
        let sql = "SELECT 1 FROM approvals WHERE repo = ? AND pull = ? AND head_sha = ?";
        Ok(pull.on_forge.is_some()
            && pull.is_from_stranger()
            && repo.pulls.requires_approval
            && !self.exists(sql, params![repo.name, pull.id, pull.head.as_str()])?)
    }

    pub fn set_approved(&self, repo: &RepoName, pull: &PullId, head: &Sha) -> Result<()> {
        self.execute("REPLACE INTO approvals VALUES (?, ?, ?)", params![repo, pull, head.as_str()])
    }
}

fn pull(row: &Row<'_>) -> rusqlite::Result<KnownPull> {
    let commits = Option::zip(optional_sha(row, "base_sha")?, optional_sha(row, "sha")?);
    let conflict = row.get("conflict")?;
    Ok(KnownPull {
        id: row.get("id")?,
        head: sha(row, "head_sha")?,
        base_ref: row.get("base_ref")?,
        seen_at: time(row, "seen_at")?.unwrap_or_default(),
        tested: commits.map(|(base, sha)| Tested { base, sha, conflict }),
    })
}
