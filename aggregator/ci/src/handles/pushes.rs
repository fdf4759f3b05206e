//! Fetches a repository and records what was pushed, for its watcher and before a start by hand.

use std::collections::BTreeMap;

use nodewell_git::{Mirror, Refs, Sha};

use crate::decide::pipelines::Input;
use crate::decide::plan::{self, Move};
use crate::error::Result;
use crate::model::ids::{RefName, RepoName};
use crate::model::revision::RefKey;
use crate::source::USUAL_BASES;
use crate::source::planner::Planner;
use crate::source::pushes::PushedCommit;
use crate::store::Database;

/// This bounds how long one write keeps the others waiting.
const MAX_RUNS_IN_A_WRITE: usize = 500;

/// The caller holds the repository's `fetching` lock.
pub struct Pushes<'a> {
    pub db: &'a Database,
    pub planner: Planner<'a>,
    pub mirror: &'a Mirror,
}

/// A ref and its runs are saved together, so that a crash neither loses nor repeats a push.
struct Change {
    full_ref: RefName,
    sha: Option<Sha>,
    input: Option<Input>,
}

impl Pushes<'_> {
    pub async fn fetch_and_record(&self) -> Result<Refs> {
        let (repo, refs) = (&self.planner.repo.name, self.mirror.update().await?);
        // A working copy's `HEAD` names the branch that is checked out, and not the default one.
        let usual = USUAL_BASES.into_iter().find(|name| refs.commits.contains_key(*name));
        let usual = usual.filter(|_| self.planner.repo.remote.is_working_copy());
        let default = usual.or(refs.likeliest_branch()).map(str::to_owned);
        if self.db.read(|store| store.default_branch(repo))?.as_deref() != default.as_deref() {
            let repo = repo.clone();
            self.db.write(move |write| write.set_default_branch(&repo, default.as_deref())).await?;
        }
        match self.db.read(|store| store.known_refs(repo))? {
            Some(known) => self.record(plan::moves(&known, &refs)).await?,
            None => self.record_first_sight(&refs).await?,
        }
        Ok(refs)
    }

    /// On a repository's first fetch, only the default branch counts as pushed.
    async fn record_first_sight(&self, refs: &Refs) -> Result<()> {
        let mut changes = Vec::new();
        for push in plan::moves(&BTreeMap::new(), refs) {
            let mut input = None;
            if let Some(sha) =
                push.new.as_ref().filter(|_| refs.likeliest_branch() == Some(&push.full_ref))
            {
                input =
                    Some(self.plan(&mut PushedCommit::read(self.mirror, sha).await?, &push).await?);
            }
            changes.push(Change { full_ref: push.full_ref, sha: push.new, input });
        }
        self.save(changes).await
    }

    async fn record(&self, mut moves: Vec<Move>) -> Result<()> {
        // Deletions come first, and then the refs of one commit together.
        moves.sort_by(|one, other| one.new.cmp(&other.new));
        let (mut changes, mut runs) = (Vec::new(), 0);
        for same_commit in moves.chunk_by(|one, other| one.new == other.new) {
            let mut commit = match &same_commit[0].new {
                Some(sha) => Some(PushedCommit::read(self.mirror, sha).await?),
                None => None,
            };
            for push in same_commit {
                let input = match &mut commit {
                    Some(commit) => Some(self.plan(commit, push).await?),
                    None => push.old.clone().map(Input::Deleted),
                };
                runs += if let Some(Input::Planned(plan)) = &input {
                    plan.runs.len().max(1)
                } else {
                    1
                };
                changes.push(Change {
                    full_ref: push.full_ref.clone(),
                    sha: push.new.clone(),
                    input,
                });
                if runs >= MAX_RUNS_IN_A_WRITE {
                    self.save(std::mem::take(&mut changes)).await?;
                    runs = 0;
                }
            }
        }
        if changes.is_empty() { Ok(()) } else { self.save(changes).await }
    }

    async fn plan(&self, commit: &mut PushedCommit<'_>, push: &Move) -> Result<Input> {
        let key = RefKey::of_pushes(push.full_ref.clone());
        let history = self.db.read(|store| store.history(&self.planner.repo.name, &key))?;
        Ok(Input::Planned(commit.plan(self.planner, push, &history).await))
    }

    async fn save(&self, changes: Vec<Change>) -> Result<()> {
        let repo: RepoName = self.planner.repo.name.clone();
        let saving = self.db.write(move |write| {
            write.mark_seen(&repo)?;
            for Change { full_ref, sha, input } in changes {
                // A poll that a reload cut short may have saved it since it was read.
                if write.set_ref(&repo, &full_ref, sha.as_ref())?
                    && let Some(input) = input
                {
                    write.apply(&repo, &RefKey::of_pushes(full_ref), input)?;
                }
            }
            Ok(())
        });
        saving.await
    }
}
