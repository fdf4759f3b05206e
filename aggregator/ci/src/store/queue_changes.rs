//! Saves a change to a branch's queue, with its effects on entries, runs and the outbox.

use std::collections::HashMap;
use std::time::Duration;

use nodewell_forge::{Landing, State};

use super::transaction::Transaction;
use crate::decide::merge_queue::branch_state::{BranchState, Candidate, Member};
use crate::decide::merge_queue::machine::{Action, Ejection};
use crate::decide::merge_queue::messages::{self, Evidence};
use crate::error::Result;
use crate::model::ids::{RefName, RepoName, RunId};
use crate::model::message::Message;
use crate::model::queue_entry::{EntryState, QueueEntry};
use crate::model::revision::RefKey;
use crate::model::state::Cancellation;

/// How long an entry that has ended is listed, and the batch that ejected it can be fetched.
pub const ENTRIES_KEPT: Duration = Duration::from_hours(7 * 24);

pub struct BranchQueue<'a> {
    pub write: &'a Transaction<'a>,
    pub repo: &'a RepoName,
    pub base_ref: &'a RefName,
    /// The logs and links of the failed runs that may eject a pull. They are read beforehand, so
    /// that the writer thread reads no log.
    pub evidence: HashMap<RunId, Evidence>,
}

impl<'a> BranchQueue<'a> {
    pub fn new(write: &'a Transaction<'a>, repo: &'a RepoName, base_ref: &'a RefName) -> Self {
        Self { write, repo, base_ref, evidence: HashMap::new() }
    }

    /// Returns the actions. The caller must still carry out those that act outside the database.
    pub fn change(
        &self,
        change: impl FnOnce(&mut BranchState) -> Vec<Action>,
    ) -> Result<Vec<Action>> {
        let Self { write, repo, base_ref, .. } = *self;
        let mut queue = write.branch_state(repo, base_ref)?;
        let actions = change(&mut queue);
        for action in &actions {
            match action {
                Action::Discard(batch) => {
                    let runs =
                        write.newest_runs(repo, &RefKey::of_merges(batch.full_ref.clone()))?;
                    write.cancel(runs, Cancellation::BatchDiscarded)?;
                }
                Action::Eject(candidate, ejection) => self.eject(candidate, ejection)?,
                Action::Landed(candidate, member) => self.landed(candidate, member)?,
                Action::TestPull(_) | Action::Build(_) | Action::Land(_) => {}
            }
        }
        for candidate in &queue.candidates {
            let batch = queue.batch.as_ref().filter(|batch| batch.has(&candidate.entry));
            self.update(candidate, State::Pending, |entry| {
                entry.state = batch.map_or(EntryState::Waiting, |_| EntryState::Testing);
                entry.reason = Some(messages::progress(&queue, candidate));
                entry.batch_ref = batch.map(|it| it.full_ref.clone()).or(entry.batch_ref.take());
            })?;
        }
        write.save_branch_state(repo, base_ref, &queue)?;
        Ok(actions)
    }

    fn eject(&self, candidate: &Candidate, ejection: &Ejection) -> Result<()> {
        let (Self { write, repo, base_ref, .. }, Candidate { pull, head, .. }) = (self, candidate);
        let reason = messages::reason(ejection, base_ref);
        // The outbox tells a forge of `Cancelled` in a way that leaves a green pull green.
        let state = if ejection.is_blameless() { State::Cancelled } else { State::Failure };
        self.update(candidate, state, |it| {
            (it.state, it.reason) = (EntryState::Ejected, Some(reason))
        })?;
        // Cancelling the pull's own runs would turn it red, so they go on when a person takes it
        // out.
        if !matches!(ejection, Ejection::Removed { .. }) {
            // A pull with a new base goes on, and has runs of its own for that.
            let mut runs = write.pending_merge_runs(repo, Some(pull))?;
            runs.retain(|run| {
                run.revision.head() == head && run.revision.base_ref() == Some(base_ref)
            });
            write.cancel(runs, Cancellation::LeftQueue)?;
        }
        if let Ejection::Batch { batch, .. } = ejection {
            write.keep_batch_ref(repo, &batch.full_ref, write.now + ENTRIES_KEPT)?;
        }
        let attempt = ejection.failure().and_then(|failure| failure.attempt.as_ref());
        let evidence = attempt.and_then(|(run, _)| self.evidence.get(run)).cloned();
        let text = messages::comment(candidate, ejection, base_ref, evidence.unwrap_or_default());
        write.post(repo, &Message::comment(pull, text))
    }

    fn landed(&self, candidate: &Candidate, member: &Member) -> Result<()> {
        let Member { commit, is_squashed, .. } = member;
        self.update(candidate, State::Success, |entry| {
            entry.reason =
                Some(format!("it is on {} as {}", self.base_ref.branch(), commit.short()));
            (entry.state, entry.landed_sha) = (EntryState::Landed, Some(commit.clone()));
        })?;
        let landing = Landing {
            head: candidate.head.to_string(),
            commit: commit.to_string(),
            is_squashed: *is_squashed,
        };
        self.write.post(self.repo, &Message::Landed { pull: candidate.pull.clone(), landing })
    }

    fn update(
        &self,
        candidate: &Candidate,
        state: State,
        change: impl FnOnce(&mut QueueEntry),
    ) -> Result<()> {
        let Some(old) = self.write.entry(&candidate.entry)? else { return Ok(()) };
        let mut entry = old.clone();
        change(&mut entry);
        if entry == old {
            return Ok(());
        }
        let (pull, description) = (entry.pull.clone(), entry.reason.clone().unwrap_or_default());
        if entry.state.has_ended() {
            entry.finished_at = Some(self.write.now);
            tracing::info!(repo = %self.repo, "pull {pull} {}: {description}", entry.state);
        }
        let head = entry.head_sha.clone();
        self.write.post(self.repo, &Message::Queue { pull, head, state, description })?;
        self.write.save_entry(&entry)
    }
}
