//! Saves a lane's change with all that follows from it: entries, runs, and word to the forge.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::time::Duration;

use jiff::Timestamp;
use nodewell_forge::Landing;
use nodewell_runner::spec::Interrupt;

use super::batch_ref;
use super::entry::{EntryState, QueueEntry};
use super::lane::{Batch, Candidate, Lane, Member};
use super::machine::{Action, Ejection};
use super::words::{self, Evidence};
use crate::run::Run;
use crate::service::{Ci, State};
use crate::store;

const LOG_TAIL_BYTES: u64 = 4 << 10;

/// For use inside a transaction.
pub struct Ledger<'a> {
    pub ci: &'a Ci,
    pub state: &'a State,
    pub repo: &'a str,
    pub base_ref: &'a str,
}

impl Ledger<'_> {
    /// How long an entry that has ended is listed, and the batch that ejected it can be fetched.
    pub const KEPT: Duration = Duration::from_secs(7 * 86_400);

    /// Gives back the actions, of which those outside the database are still to be done.
    pub fn change(
        &self,
        change: impl FnOnce(&mut Lane) -> store::Result<Vec<Action>>,
    ) -> store::Result<Vec<Action>> {
        let store = &self.state.store;
        let mut lane = store.lane(self.repo, self.base_ref)?;
        let actions = change(&mut lane)?;
        for action in &actions {
            match action {
                Action::Discard(batch) => self.discard(batch)?,
                Action::Eject(candidate, ejection) => self.eject(candidate, ejection)?,
                Action::Landed(candidate, member) => self.landed(candidate, member)?,
                Action::TestPull(_) | Action::Build(_) | Action::Land(_) => {}
            }
        }
        for candidate in &lane.candidates {
            let batch = lane.batch.as_ref().filter(|batch| batch.has(&candidate.entry));
            self.update(candidate, |entry| {
                entry.state = batch.map_or(EntryState::Waiting, |_| EntryState::Testing);
                entry.reason = Some(words::progress(&lane, candidate));
                entry.batch_ref = batch.map(|it| it.full_ref.clone()).or(entry.batch_ref.take());
            })?;
        }
        store.save_lane(self.repo, self.base_ref, &lane)?;
        self.ci.queue_changed.notify_one();
        Ok(actions)
    }

    fn discard(&self, Batch { full_ref, sha, base, .. }: &Batch) -> store::Result<()> {
        let subject = batch_ref::subject(self.repo, full_ref, sha, (self.base_ref, base));
        self.cancel(self.state.store.runs_of(&subject)?, "the queue needs its batch no more")
    }

    fn cancel(&self, runs: Vec<Run>, why: &str) -> store::Result<()> {
        for run in runs.into_iter().filter(Run::is_pending) {
            self.state.cancel(run, Interrupt::Cancelled(why.to_owned()))?;
        }
        Ok(())
    }

    fn eject(&self, candidate: &Candidate, ejection: &Ejection) -> store::Result<()> {
        let (store, Candidate { pull, head, .. }) = (&self.state.store, candidate);
        let reason = words::reason(ejection, self.base_ref);
        self.update(candidate, |it| (it.state, it.reason) = (EntryState::Ejected, Some(reason)))?;
        // A pull with a new base goes on, and has runs of its own for that.
        let mut runs = store.pending_runs_of_pull(self.repo, pull)?;
        runs.retain(|run| run.head_sha == *head && run.base_ref.as_deref() == Some(self.base_ref));
        self.cancel(runs, "its pull left the merge queue")?;
        if let Ejection::Batch { batch, .. } = ejection {
            store.keep_batch_ref(self.repo, &batch.full_ref, Timestamp::now() + Self::KEPT)?;
        }
        let run = match ejection.failure().and_then(|failure| failure.attempt.as_ref()) {
            Some((run, _)) => store.run(run)?,
            None => None,
        };
        let evidence = Evidence {
            link: run.as_ref().and_then(|run| self.ci.run_link(run)),
            log_tail: run.and_then(|run| self.log_tail(&run)),
        };
        store.comment(
            self.repo,
            pull,
            &words::comment(candidate, ejection, self.base_ref, evidence),
        )
    }

    /// The log was masked as it was written.
    fn log_tail(&self, run: &Run) -> Option<String> {
        let (mut file, mut bytes) = (File::open(self.ci.log_path(run)).ok()?, Vec::new());
        let start = file.metadata().ok()?.len().saturating_sub(LOG_TAIL_BYTES);
        file.seek(SeekFrom::Start(start)).ok()?;
        file.take(LOG_TAIL_BYTES).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn landed(&self, candidate: &Candidate, member: &Member) -> store::Result<()> {
        let Member { commit, is_squashed, .. } = member;
        self.update(candidate, |entry| {
            let branch = batch_ref::branch(self.base_ref);
            entry.reason = Some(format!("it is on {branch} as {}", commit.short()));
            (entry.state, entry.landed_sha) = (EntryState::Landed, Some(commit.clone()));
        })?;
        let landing = Landing {
            head: candidate.head.to_string(),
            commit: commit.to_string(),
            is_squashed: *is_squashed,
        };
        self.state.store.mark_merged(self.repo, &candidate.pull, landing)
    }

    fn update(
        &self,
        candidate: &Candidate,
        change: impl FnOnce(&mut QueueEntry),
    ) -> store::Result<()> {
        let store = &self.state.store;
        let Some(old) = store.entry(&candidate.entry)? else { return Ok(()) };
        let mut entry = old.clone();
        change(&mut entry);
        if entry == old {
            return Ok(());
        }
        let (pull, reason) = (&entry.pull, entry.reason.as_deref().unwrap_or_default());
        if entry.state.has_ended() {
            entry.finished_at = Some(Timestamp::now());
            tracing::info!("{}: pull {pull} {}: {reason}", self.repo, entry.state.as_str());
        }
        let state = match entry.state {
            EntryState::Waiting | EntryState::Testing => nodewell_forge::State::Pending,
            EntryState::Landed => nodewell_forge::State::Success,
            EntryState::Ejected => nodewell_forge::State::Failure,
        };
        store.queue_status(self.repo, pull, &entry.head_sha, state, reason)?;
        store.save_entry(&entry)
    }
}
