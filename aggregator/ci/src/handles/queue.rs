//! What a person can ask of pulls and the queue: to approve, add or remove one, and to see them.

use nodewell_git::Sha;

use super::repos::Repos;
use crate::decide::merge_queue::branch_state::Candidate;
use crate::decide::merge_queue::machine::Ejection;
use crate::decide::merge_queue::messages;
use crate::decide::pipelines::Input;
use crate::error::Error::{NotFound, Refused};
use crate::error::Result;
use crate::model::ids::{self, EntryId, PullId, RepoName};
use crate::model::pull::OpenPull;
use crate::model::queue_entry::{EntryState, PullChoice, QueueEntry, QueuePause};
use crate::model::revision::RefKey;
use crate::model::state::Status;
use crate::settings::Repo;
use crate::source::pulls;
use crate::store::{BranchQueue, Database, Effect, Store, Transaction};

const MAX_PULLS_AT_ONCE: usize = 100;

/// The caller has made sure that whoever asks may write to the repository.
#[derive(Clone)]
pub struct Queue {
    pub(crate) db: Database,
    pub(crate) repos: Repos,
}

impl Queue {
    /// Queues all the pulls or none. A pull that is already queued at its head stays as it is.
    pub async fn add(
        &self,
        repo: &str,
        choices: Vec<PullChoice>,
        by: &str,
    ) -> Result<Vec<QueueEntry>> {
        let repo = self.find_with_pulls(repo)?;
        if !repo.pulls.has_queue {
            return Err(Refused(format!("{} has `queue = false` on this aggregator", repo.name)));
        }
        if !(1..=MAX_PULLS_AT_ONCE).contains(&choices.len()) {
            return Err(Refused(format!("name 1 to {MAX_PULLS_AT_ONCE} pulls")));
        }
        let mirror = self.repos.files.mirror(&repo);
        let ids: Vec<_> = choices.iter().map(|choice| &choice.pull).collect();
        let open = pulls::find_open(&repo, &mirror, &mirror.update().await?, &ids).await?;
        let (repo, by) = (repo.name, by.to_owned());
        let adding = self.db.write(move |write| {
            write.afterwards(Effect::Poll(repo.clone()));
            let add = |(choice, pull): (&PullChoice, &OpenPull)| {
                check(write, &repo, choice, pull)?;
                if choice.head_sha.is_some() {
                    write.set_approved(&repo, &pull.id, &pull.head)?;
                }
                enter(write, &repo, pull, &by)
            };
            choices.iter().zip(&open).map(add).collect()
        });
        adding.await
    }

    pub async fn remove(&self, repo: &str, pull: PullId, by: &str) -> Result<QueueEntry> {
        let (repo, removal) = (self.repos.name_of(repo), Ejection::Removed { by: by.to_owned() });
        let removing = self.db.write(move |write| {
            let missing = || NotFound(format!("pull {pull:?} of {repo} is not in the queue"));
            let entry = write.open_entry(&repo, &pull)?.ok_or_else(missing)?;
            refuse_if_landing(write, &entry)?;
            BranchQueue::new(write, &repo, &entry.base_ref)
                .change(|it| it.eject(&entry.id, removal))?;
            write.afterwards(Effect::Poll(repo));
            Ok(write.entry(&entry.id)?.unwrap_or(entry))
        });
        removing.await
    }

    /// Lets a stranger's pull run at this head.
    pub(crate) async fn approve(
        &self,
        repo: &str,
        pull: PullId,
        head: Sha,
        by: &str,
    ) -> Result<()> {
        let (repo, by) = (self.find_with_pulls(repo)?.name, by.to_owned());
        let approving = self.db.write(move |write| {
            let missing = || NotFound(format!("{repo} has no open pull {pull:?}"));
            let known = write.pull(&repo, &pull)?.ok_or_else(missing)?;
            if known.head != head {
                return Err(Refused(format!("pull {pull} is at {}, not at {head}", known.head)));
            }
            write.set_approved(&repo, &pull, &head)?;
            tracing::info!("{by} approved pull {pull} at {head}");
            write.afterwards(Effect::Poll(repo));
            Ok(())
        });
        approving.await
    }

    /// Newest first, from just after the entry `after`.
    pub fn entries(
        &self,
        repos: Option<&[RepoName]>,
        after: Option<&EntryId>,
        limit: usize,
    ) -> Result<Vec<QueueEntry>> {
        self.db.read(|store| store.entries(repos, after, limit))
    }

    pub fn entry(&self, id: &EntryId) -> Result<Option<QueueEntry>> {
        self.db.read(|store| store.entry(id))
    }

    pub fn pauses(&self) -> Result<Vec<QueuePause>> {
        let (queues, hold) =
            self.db.read(|store| Ok((store.all_branch_states()?, store.hold()?)))?;
        let held = hold.map(|hold| format!("{}, so it waits for `nodewell resume`", hold.cause));
        let pauses = queues.into_iter().filter_map(|(repo, base_ref, queue)| {
            Some(QueuePause { repo, base_ref, reason: held.clone().or_else(|| queue.pause())? })
        });
        Ok(pauses.collect())
    }

    fn find_with_pulls(&self, given: &str) -> Result<Repo> {
        match self.repos.find(given)? {
            (settings, repo) if settings.pulls => Ok(repo),
            _ => Err(Refused("the aggregator runs without --pulls".to_owned())),
        }
    }
}

fn enter(
    write: &Transaction<'_>,
    repo: &RepoName,
    pull: &OpenPull,
    by: &str,
) -> Result<QueueEntry> {
    if let Some(old) = write.open_entry(repo, &pull.id)? {
        let ejection = if old.head_sha != pull.head {
            Ejection::Moved(pull.head.clone())
        } else if old.base_ref != pull.base_ref {
            Ejection::Retargeted(pull.base_ref.clone())
        } else {
            return Ok(old);
        };
        BranchQueue::new(write, repo, &old.base_ref)
            .change(|queue| queue.eject(&old.id, ejection))?;
    }
    // An earlier ejection cancelled the runs that were under way.
    for run in write.newest_runs(repo, &RefKey::of_merges(pull.full_ref.clone()))? {
        if run.status() == Status::Cancelled
            && run.may_be_repeated()
            && *run.revision.head() == pull.head
        {
            write.offer(Input::Retry { run: run.id, force: false })?;
        }
    }
    let OpenPull { id, full_ref, head, base_ref, on_forge } = pull.clone();
    let entry = QueueEntry {
        id: ids::generate(),
        repo: repo.clone(),
        pull: id.clone(),
        title: on_forge.as_ref().map(|pull| pull.title.clone()),
        base_ref,
        head_sha: head.clone(),
        state: EntryState::Waiting,
        reason: None,
        queued_by: by.to_owned(),
        batch_ref: None,
        landed_sha: None,
        created_at: write.now,
        finished_at: None,
    };
    write.save_entry(&entry)?;
    let label = messages::label(&full_ref, &id);
    BranchQueue::new(write, repo, &entry.base_ref).change(|queue| {
        let candidate = Candidate::new(entry.id.clone(), id, label, head, entry.title.clone());
        let description = on_forge.map(|pull| pull.description).unwrap_or_default();
        queue.candidates.push(Candidate { description, ..candidate });
        Vec::new()
    })?;
    Ok(write.entry(&entry.id)?.unwrap_or(entry))
}

fn check(store: &Store, repo: &RepoName, choice: &PullChoice, pull: &OpenPull) -> Result<()> {
    let OpenPull { id, head, base_ref, .. } = pull;
    if let Some(seen) = choice.head_sha.as_ref().filter(|seen| *seen != head) {
        return Err(Refused(format!(
            "pull {id} is at {head}, not at {seen}; look at what changed, and name that commit"
        )));
    }
    if store.has_landed(repo, id, head)? {
        return Err(Refused(format!("pull {id} has landed on {} already", base_ref.branch())));
    }
    match store.open_entry(repo, id)? {
        Some(old) if (&old.head_sha, &old.base_ref) != (head, base_ref) => {
            refuse_if_landing(store, &old)
        }
        _ => Ok(()),
    }
}

fn refuse_if_landing(store: &Store, entry: &QueueEntry) -> Result<()> {
    match store.branch_state(&entry.repo, &entry.base_ref)?.is_landing(&entry.id) {
        true => Err(Refused(format!("pull {} has passed, and is landing just now", entry.pull))),
        false => Ok(()),
    }
}
