//! Polls a repository: records the runs of what was pushed, then sees to its pulls and its queue.

use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use nodewell_forge::Reviews;
use nodewell_git::{Mirror, Refs};
use nodewell_runner::spec::{Interrupt, Revision};
use nodewell_runner::workflows;
use nodewell_workflow::{Event, WorkflowFile};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::merge_queue::ReviewCache;
use crate::run::{Run, Status};
use crate::service::{Ci, State};
use crate::settings::{Repo, Settings};
use crate::{RequestError, plan, store};

const SUPERSEDED: &str = "superseded by a newer push";
/// However many webhooks come.
const SHORTEST_REST: Duration = Duration::from_secs(1);

/// By repository: what cuts the wait for its next poll short.
#[derive(Default)]
pub struct Prompts(Mutex<HashMap<String, Arc<Prompt>>>);

#[derive(Default)]
struct Prompt {
    to_poll: Notify,
    may_have_new_reviews: AtomicBool,
}

/// One look at a repository, whose mirror has just been updated.
pub struct Poll<'a> {
    pub ci: &'a Ci,
    pub settings: &'a Settings,
    pub repo: &'a Repo,
    pub mirror: Mirror,
    pub refs: Refs,
}

/// What saves a poll from asking again. Losing it costs only requests.
#[derive(Default)]
struct Memory {
    reviews: ReviewCache,
    followed_batches: BTreeSet<String>,
}

impl Prompts {
    fn of(&self, repo: &str) -> Arc<Prompt> {
        let mut prompts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        prompts.entry(repo.to_owned()).or_default().clone()
    }
}

impl Ci {
    /// Has the repository of this name polled within a second.
    pub fn fetch_now(&self, repo: &str) {
        self.prompts.of(repo).to_poll.notify_one();
    }

    /// The next poll asks the forge about each queued pull that lacks a review.
    pub(crate) fn ask_for_reviews_again(&self, repo: &str) {
        self.prompts.of(repo).may_have_new_reviews.store(true, Ordering::SeqCst);
    }

    pub(crate) async fn watch(&self, settings: &Settings, repo: &Repo) {
        tracing::info!("watching {} at {}", repo.name, repo.remote);
        let (prompt, mut memory) = (self.prompts.of(&repo.name), Memory::default());
        let rest = SHORTEST_REST.min(settings.poll);
        loop {
            let began = Timestamp::now();
            if prompt.may_have_new_reviews.swap(false, Ordering::SeqCst) {
                memory.reviews.retain(|_, (answer, _)| *answer == Reviews::Met);
            }
            let problem = self.poll(settings, repo, &mut memory).await.err();
            let problem = problem.map(|error| format!("{}: {error}", repo.name));
            self.set_problem(&format!("runs.repo:{}", repo.name), problem);
            let has_news = || self.state().store.has_news_for_queue(&repo.name, began);
            let news = async {
                sleep(rest).await;
                while !has_news().unwrap_or(false)
                    && timeout(rest, prompt.to_poll.notified()).await.is_err()
                {}
            };
            let _ = timeout(settings.poll, news).await;
        }
    }

    async fn poll(
        &self,
        settings: &Settings,
        repo: &Repo,
        memory: &mut Memory,
    ) -> Result<(), RequestError> {
        // Before the fetch, so that no entry is judged by what was seen before it came.
        let lanes = self.state().store.lanes(&repo.name)?;
        let mirror = self.folders.mirror(repo);
        let poll = Poll { ci: self, settings, repo, refs: mirror.update().await?, mirror };
        poll.record_pushes().await?;
        let (mut open, mut error_of_a_pull) = (Vec::new(), None);
        if settings.pulls {
            (open, error_of_a_pull) = poll.record_pulls().await?;
            error_of_a_pull = self.obey_comments(repo, &open).await.err().or(error_of_a_pull);
            if !repo.pulls.has_queue && !repo.pulls.peers.is_empty() {
                poll.follow_peers_batches(&mut memory.followed_batches).await?;
            }
        }
        poll.drive_queue(&lanes, &open, &mut memory.reviews).await?;
        error_of_a_pull.map_or(Ok(()), Err)
    }

    /// A run whose file is wrong has no attempt, but its log lists every mistake.
    pub(crate) fn log_mistakes(&self, run: &Run, files: &[WorkflowFile]) {
        let file = files.iter().find(|file| file.workflow.job.name == run.workflow);
        if let (Status::Error, Some(file)) = (run.status, file)
            && let Ok(mut log) = self.folders.append_to_log(run)
        {
            let _ = file.mistakes.iter().try_for_each(|mistake| writeln!(log, "==> {mistake}"));
        }
    }
}

impl Poll<'_> {
    /// Refs and their runs are recorded together, so that a crash neither loses nor repeats a push.
    async fn record_pushes(&self) -> Result<(), RequestError> {
        let Self { ci, repo, mirror, refs, .. } = self;
        let known = ci.state().store.known_refs(&repo.name)?;
        if !plan::have_changed(known.as_ref(), refs) {
            return Ok(());
        }
        let mut planned = Vec::new();
        for plan::Push { full_ref, old, new } in plan::pushes(known.as_ref(), refs) {
            let files = workflows::read_commit(mirror, &new).await?;
            if files.is_empty() {
                tracing::info!("{}: {full_ref} has no .nodewell/workflows/*.yml", repo.name);
            }
            let changed = match &old {
                Some(old) => mirror.changed_paths(old, &new).await,
                None => None,
            };
            let (repo, event) = (repo.name.clone(), Event::Push);
            let subject = Revision { repo, event, full_ref, sha: new, merge: None };
            let runs = self.plan(&files, &subject, changed.as_deref());
            runs.iter().for_each(|run| ci.log_mistakes(run, &files));
            planned.push((subject, runs));
        }
        let state = ci.state();
        state.store.atomically(|| {
            for (subject, runs) in planned {
                record_push(&state, &subject, runs)?;
            }
            state.store.set_known_refs(&repo.name, &refs.commits)
        })?;
        ci.queue_changed.notify_one();
        Ok(())
    }

    /// Our share of the runs, where other aggregators watch the repository too.
    pub fn plan<'f>(
        &self,
        files: impl IntoIterator<Item = &'f WorkflowFile>,
        subject: &Revision,
        changed_paths: Option<&[String]>,
    ) -> Vec<Run> {
        let us = &self.settings.runs.name;
        let ours = files.into_iter().filter(|WorkflowFile { workflow, .. }| {
            let other = self.repo.pulls.other_taker(workflow, us);
            let other = other.filter(|_| workflow.is_for_runner(us));
            if let Some(other) = &other {
                tracing::info!("{}: {:?} is left to {other}", subject.repo, workflow.job.name);
            }
            other.is_none()
        });
        plan::runs(ours, subject, us, changed_paths, Timestamp::now())
    }
}

fn record_push(state: &State, subject: &Revision, runs: Vec<Run>) -> store::Result<()> {
    let store = &state.store;
    let recorded = store.runs_of(subject)?;
    let mut older = store.with_status(Status::Running)?;
    older
        .extend(store.with_status(Status::Queued)?.into_iter().chain(store.held_for_credential()?));
    older.retain(|run| {
        (&run.repo, run.event, &run.full_ref) == (&subject.repo, subject.event, &subject.full_ref)
            && run.sha != subject.sha
            && !run.schedule.outlives_newer_push
    });
    for run in runs {
        // A skipped run tests nothing, so the older one is still the only test of its change.
        if run.status != Status::Skipped {
            for old in older.extract_if(.., |old| old.workflow == run.workflow) {
                state.cancel(old, Interrupt::Superseded(SUPERSEDED.to_owned()))?;
            }
        }
        match recorded.iter().find(|old| old.workflow == run.workflow).cloned() {
            None => store.save(&run)?,
            Some(mut old) => {
                if old.take_back(&[SUPERSEDED]) {
                    store.save(&old)?;
                }
            }
        }
    }
    Ok(())
}
