//! A write transaction. Every change to a run goes through [`Transaction::apply`], and so through
//! the state machine.

use std::cell::RefCell;
use std::ops::Deref;

use jiff::Timestamp;
use rusqlite::TransactionBehavior::Immediate;

use super::connection::Store;
use crate::decide::pipelines::{self, Action, Input, Refusal};
use crate::error::{Error, Result};
use crate::model::ids::{RepoName, RunId};
use crate::model::message::Message;
use crate::model::revision::RefKey;
use crate::model::run::Run;
use crate::model::state::Cancellation;

pub struct Transaction<'a> {
    store: &'a Store,
    pub now: Timestamp,
    effects: RefCell<Vec<Effect>>,
}

/// What follows once a transaction is on the disk.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Interrupt(RunId, Cancellation),
    /// A run may be ready to start.
    Dispatch,
    /// The repository's outbox has a new message.
    Deliver(RepoName),
    /// The repository's merge queue has something new to look at.
    Poll(RepoName),
    /// A workflow went red, or recovered.
    Notify,
}

impl Deref for Transaction<'_> {
    type Target = Store;

    fn deref(&self) -> &Store {
        self.store
    }
}

impl Transaction<'_> {
    pub fn run<T>(
        store: &Store,
        work: impl FnOnce(&Transaction<'_>) -> Result<T>,
    ) -> Result<(T, Vec<Effect>)> {
        let open = rusqlite::Transaction::new_unchecked(&store.0, Immediate)?;
        // Columns hold milliseconds, and a run must read back as it was written.
        let now =
            Timestamp::from_millisecond(Timestamp::now().as_millisecond()).unwrap_or_default();
        let transaction = Transaction { store, now, effects: RefCell::default() };
        let value = work(&transaction)?;
        open.commit()?;
        Ok((value, transaction.effects.into_inner()))
    }

    pub fn afterwards(&self, effect: Effect) {
        let mut effects = self.effects.borrow_mut();
        if effects.last() != Some(&effect) {
            effects.push(effect);
        }
    }

    /// A refusal is an [`Error::Run`], and has written nothing.
    pub fn apply(&self, repo: &RepoName, key: &RefKey, input: Input) -> Result<()> {
        let mut repository = self.repository(repo, key, &input)?;
        let actions = pipelines::handle(&mut repository, key, input, self.now)?;
        let ended = ended_workflows(&actions);
        for action in actions {
            match action {
                Action::AddPipeline(pipeline, jobs) => self.add_pipeline(&pipeline, &jobs)?,
                Action::SaveRun(run) => self.save_and_tell_queue(&run)?,
                Action::SaveAttempt(run, attempt) => self.add_attempt(&run, &attempt)?,
                Action::SaveHistory(history) => self.save_history(repo, key, &history)?,
                Action::SaveCounters(counters) => self.save_counters(repo, counters)?,
                Action::Report(id) => self.post(repo, &Message::Run { id })?,
                Action::Interrupt(run, why) => self.afterwards(Effect::Interrupt(run, why)),
            }
        }
        for run in ended {
            if self.note_end(&run)? {
                self.afterwards(Effect::Notify);
            }
        }
        self.afterwards(Effect::Dispatch);
        Ok(())
    }

    /// Applies an input that names a run, and returns that run as it then is.
    pub fn apply_to_run(&self, input: Input) -> Result<Run> {
        let id = input.run().cloned().unwrap_or_else(|| "".into());
        let find = || self.store.run(&id)?.ok_or(Error::Run(Refusal::NoSuchRun(id.clone())));
        let revision = find()?.revision;
        self.apply(&revision.repo, &revision.key(), input)?;
        find()
    }

    /// Applies an input that may be stale. Returns `None` if the run has moved on since it was
    /// read.
    pub fn offer(&self, input: Input) -> Result<Option<Run>> {
        match self.apply_to_run(input) {
            Err(Error::Run(_)) => Ok(None),
            applied => applied.map(Some),
        }
    }

    /// Cancels those of one ref's runs that are pending.
    pub fn cancel(&self, runs: Vec<Run>, why: Cancellation) -> Result<()> {
        let runs = runs.into_iter().filter(Run::is_pending).map(|run| run.id).collect();
        self.offer(Input::Cancel { runs, why }).map(drop)
    }

    /// Recomputes what the runs of each open pipeline wait for.
    pub fn settle_all(&self) -> Result<()> {
        self.open_refs()?
            .iter()
            .try_for_each(|(repo, key)| self.apply(repo, key, Input::HoldChanged))
    }

    /// Adds a message to the outbox. A status replaces an unsent one for the same run or entry.
    pub fn post(&self, repo: &RepoName, message: &Message) -> Result<()> {
        self.afterwards(Effect::Deliver(repo.clone()));
        self.add_to_outbox(repo, message)
    }

    fn save_and_tell_queue(&self, run: &Run) -> Result<()> {
        let repo = &run.revision.repo;
        if let Some(base_ref) = run.revision.base_ref().filter(|_| !run.is_pending())
            && self.has_branch_state(repo, base_ref)?
        {
            self.afterwards(Effect::Poll(repo.clone()));
        }
        self.save_run(run)
    }
}

/// One run of each workflow of which these actions end a run.
fn ended_workflows(actions: &[Action]) -> Vec<Run> {
    let runs = actions.iter().flat_map(|action| match action {
        Action::AddPipeline(pipeline, _) => &pipeline.runs[..],
        Action::SaveRun(run) => std::slice::from_ref(run),
        _ => &[],
    });
    let mut ended: Vec<_> = runs.filter(|run| !run.is_pending()).collect();
    ended.dedup_by(|one, other| one.is_sibling_of(other));
    ended.into_iter().cloned().collect()
}
