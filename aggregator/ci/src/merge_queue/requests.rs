//! What a person can ask of the queue: to add pulls, to remove one, and to see it.

use jiff::Timestamp;

use super::batch_ref::branch;
use super::entry::{EntryState, PullChoice, QueueEntry, QueuePause};
use super::lane::Candidate;
use super::ledger::Ledger;
use super::machine::Ejection;
use super::words;
use crate::RequestError::{self, NotFound, Refused};
use crate::pulls::{self, OpenPull};
use crate::run::{Hold, Status};
use crate::service::{Ci, State};
use crate::store;

const MOST_PULLS_AT_ONCE: usize = 100;

impl Ci {
    /// Adds all of them or none. One that is queued at its head already stays as it is.
    /// The caller has made sure that `by` may write to the repository.
    pub async fn queue_add(
        &self,
        repo: &str,
        choices: &[PullChoice],
        by: &str,
    ) -> Result<Vec<QueueEntry>, RequestError> {
        let repo = self.find_pull_repo(repo)?;
        if !repo.pulls.has_queue {
            return Err(Refused(format!("{} has `queue = false` on this aggregator", repo.name)));
        }
        if !(1..=MOST_PULLS_AT_ONCE).contains(&choices.len()) {
            return Err(Refused(format!("name 1 to {MOST_PULLS_AT_ONCE} pulls")));
        }
        let mirror = self.folders.mirror(&repo);
        let ids: Vec<_> = choices.iter().map(|choice| choice.pull.as_str()).collect();
        let refs = mirror.update().await?;
        let open = pulls::find_open(&repo, &mirror, &refs, &ids).await?;

        let state = self.state();
        for (choice, pull) in choices.iter().zip(&open) {
            check(&state, &repo.name, choice, pull)?;
        }
        let entries = state.store.atomically(|| {
            let enter = |(choice, pull): (&PullChoice, &OpenPull)| {
                if choice.head_sha.is_some() {
                    state.store.set_approved(&repo.name, &pull.id, &pull.head)?;
                }
                self.enter(&state, &repo.name, pull, by)
            };
            choices.iter().zip(&open).map(enter).collect()
        })?;
        self.fetch_now(&repo.name);
        Ok(entries)
    }

    fn enter(
        &self,
        state: &State,
        repo: &str,
        pull: &OpenPull,
        by: &str,
    ) -> store::Result<QueueEntry> {
        let store = &state.store;
        if let Some(old) = store.open_entry(repo, &pull.id)? {
            let ejection = if old.head_sha != pull.head {
                Ejection::Moved(pull.head.clone())
            } else if old.base_ref != pull.base_ref {
                Ejection::Retargeted(pull.base_ref.clone())
            } else {
                return Ok(old);
            };
            let ledger = Ledger { ci: self, state, repo, base_ref: &old.base_ref };
            ledger.change(|lane| Ok(lane.eject(&old.id, ejection)))?;
        }
        // An earlier ejection ended the runs that were under way.
        let known = store.pull(repo, &pull.id)?.filter(|known| known.head == pull.head);
        if let Some(tested) = known.and_then(|known| known.tested) {
            for mut run in store.runs_of_pull(repo, &pull.id, &tested.sha)? {
                if run.status == Status::Cancelled || run.schedule.hold == Some(Hold::After) {
                    run.start_over();
                    store.save(&run)?;
                }
            }
        }
        let OpenPull { id, full_ref, head, base_ref, on_forge } = pull.clone();
        let entry = QueueEntry {
            id: nodewell_base::random_id(10),
            repo: repo.to_owned(),
            pull: id.clone(),
            title: on_forge.map(|pull| pull.title),
            base_ref,
            head_sha: head.clone(),
            state: EntryState::Waiting,
            reason: None,
            queued_by: by.to_owned(),
            batch_ref: None,
            landed_sha: None,
            created_at: Timestamp::now(),
            finished_at: None,
        };
        store.save_entry(&entry)?;
        let label = words::label(&full_ref, &id);
        Ledger { ci: self, state, repo, base_ref: &entry.base_ref }.change(|lane| {
            let title = entry.title.clone();
            lane.candidates.push(Candidate::new(entry.id.clone(), id, label, head, title));
            Ok(Vec::new())
        })?;
        Ok(store.entry(&entry.id)?.unwrap_or(entry))
    }

    pub fn queue_remove(
        &self,
        repo: &str,
        pull: &str,
        by: &str,
    ) -> Result<QueueEntry, RequestError> {
        let repo = &self.repo_name(repo.to_owned());
        let state = self.state();
        let entry = state.store.open_entry(repo, pull)?;
        let entry = entry
            .ok_or_else(|| NotFound(format!("pull {pull:?} of {repo} is not in the queue")))?;
        refuse_if_landing(&state, &entry)?;
        let ledger = Ledger { ci: self, state: &state, repo, base_ref: &entry.base_ref };
        let removal = Ejection::Removed { by: by.to_owned() };
        state.store.atomically(|| ledger.change(|lane| Ok(lane.eject(&entry.id, removal))))?;
        self.fetch_now(repo);
        Ok(state.store.entry(&entry.id)?.unwrap_or(entry))
    }

    /// Newest first, from just after the entry `after`.
    pub fn queue_entries(
        &self,
        repo: Option<&str>,
        after: Option<&str>,
        limit: usize,
    ) -> store::Result<Vec<QueueEntry>> {
        let repo = repo.map(|given| self.repo_name(given.to_owned()));
        self.view().store.entries(repo.as_deref(), after, limit)
    }

    pub fn queue_entry(&self, id: &str) -> store::Result<Option<QueueEntry>> {
        self.view().store.entry(id)
    }

    pub fn queue_pauses(&self) -> store::Result<Vec<QueuePause>> {
        let lanes = self.view().store.all_lanes()?.into_iter();
        Ok(lanes
            .filter_map(|(repo, base_ref, lane)| {
                Some(QueuePause { repo, base_ref, reason: lane.pause()? })
            })
            .collect())
    }
}

fn check(
    state: &State,
    repo: &str,
    choice: &PullChoice,
    OpenPull { id, head, base_ref, .. }: &OpenPull,
) -> Result<(), RequestError> {
    if let Some(seen) = choice.head_sha.as_ref().filter(|seen| *seen != head) {
        return Err(Refused(format!(
            "pull {id} is at {head}, not at {seen}; look at what changed, and name that commit"
        )));
    }
    if state.store.has_landed(repo, id, head)? {
        return Err(Refused(format!("pull {id} has landed on {} already", branch(base_ref))));
    }
    match state.store.open_entry(repo, id)? {
        Some(old) if (&old.head_sha, &old.base_ref) != (head, base_ref) => {
            refuse_if_landing(state, &old)
        }
        _ => Ok(()),
    }
}

fn refuse_if_landing(state: &State, entry: &QueueEntry) -> Result<(), RequestError> {
    match state.store.lane(&entry.repo, &entry.base_ref)?.is_landing(&entry.id) {
        true => Err(Refused(format!("pull {} has passed, and is landing just now", entry.pull))),
        false => Ok(()),
    }
}
