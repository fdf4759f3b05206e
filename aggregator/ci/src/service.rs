//! The running CI: its state, its tasks, and handing over.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use nodewell_runner::Fault;
use nodewell_runner::spec::{Interrupt, SandboxId};
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::execute::Folders;
use crate::fitness::Nodes;
use crate::oversight::Oversight;
use crate::run::{AttemptRecord, Run, Status};
use crate::settings::Settings;
use crate::store::{self, Filter, Store};
use crate::watch::Prompts;
use crate::witness::Witness;

/// What an operator should know, by a stable name.
pub type Problems = BTreeMap<String, String>;

pub struct Ci {
    pub(crate) folders: Folders,
    view: Mutex<View>,
    state: Mutex<State>,
    pub(crate) oversight: Arc<Oversight>,
    /// `None` while there is no repository, and so no executor.
    pub(crate) settings: watch::Sender<Option<Arc<Settings>>>,
    pub(crate) problems: watch::Sender<Problems>,
    pub(crate) queue_changed: Notify,
    pub(crate) prompts: Prompts,
    pub(crate) attempts: TaskTracker,
    pub(crate) draining: CancellationToken,
}

/// Under one lock, so that a run cannot start and be cancelled at once.
pub(crate) struct State {
    pub store: Store,
    pub running: HashMap<String, Running>,
    /// Why no attempt can start. Only an attempt that failed sets it, and only upkeep clears it.
    pub outage: Option<Fault>,
}

/// What is shown. It has a lock of its own, since the state's is held while a write waits for the disk.
pub(crate) struct View {
    pub store: Store,
    /// Of each running run.
    pub witnesses: HashMap<String, Arc<Witness>>,
    pub credential_expiry: Option<Timestamp>,
}

pub(crate) struct Running {
    pub repo: String,
    pub sandbox: SandboxId,
    pub interrupts: watch::Sender<Option<Interrupt>>,
}

impl Running {
    pub fn interrupt(&self, interrupt: Interrupt) {
        self.interrupts.send_modify(|current| {
            if current.as_ref().is_none_or(|current| *current < interrupt) {
                *current = Some(interrupt);
            }
        });
    }
}

impl Ci {
    /// The caller holds the state directory alone. Its tasks go to the current runtime, whose threads
    /// they block while they write to the database.
    pub fn start(
        state_dir: &Path,
        settings: Option<Settings>,
        nodes: Arc<dyn Nodes>,
    ) -> store::Result<Arc<Self>> {
        let database = state_dir.join("ci.sqlite");
        let store = Store::open(&database)?;
        let ci = Arc::new(Self {
            folders: Folders::new(state_dir, state_dir),
            oversight: Arc::new(Oversight::new(nodes, &store)?),
            state: Mutex::new(State { store, running: HashMap::new(), outage: None }),
            view: Mutex::new(View {
                store: Store::open_to_read(&database)?,
                witnesses: HashMap::new(),
                credential_expiry: None,
            }),
            settings: watch::Sender::new(settings.map(Arc::new)),
            problems: watch::Sender::default(),
            queue_changed: Notify::new(),
            prompts: Prompts::default(),
            attempts: TaskTracker::new(),
            draining: CancellationToken::new(),
        });
        ci.end_interrupted_attempts()?;
        tokio::spawn(ci.clone().follow_settings());
        tokio::spawn(ci.clone().deliver_outbox());
        Ok(ci)
    }

    /// Runs that have started keep the old settings.
    pub fn reload(&self, settings: Option<Settings>) {
        self.settings.send_replace(settings.map(Arc::new));
    }

    async fn follow_settings(self: Arc<Self>) {
        let mut changes = self.settings.subscribe();
        loop {
            let settings = changes.borrow_and_update().clone();
            let watched = |name: &str| settings.as_ref().is_some_and(|it| it.repo(name).is_some());
            self.problems.send_modify(|problems| {
                problems.retain(|name, _| {
                    let repo = name.strip_prefix("runs.repo:").or(name.strip_prefix("runs.queue:"));
                    repo.map_or(settings.is_some(), watched)
                });
            });
            let work = async {
                if let Some(settings) = &settings {
                    let watching = settings.repos.iter().map(|repo| self.watch(settings, repo));
                    let watching = futures_util::future::join_all(watching);
                    tokio::join!(
                        watching,
                        self.schedule(settings),
                        self.keep_up(settings),
                        self.oversee()
                    );
                }
                std::future::pending().await
            };
            tokio::select! {
                () = self.draining.cancelled() => return,
                _ = changes.changed() => {}
                () = work => {}
            }
        }
    }

    /// Starts no more runs, and waits for the started ones until `give_up`. Then it ends them.
    pub async fn drain(&self, give_up: impl Future<Output = ()>) {
        let started = {
            let state = self.state();
            self.draining.cancel();
            state.running.len()
        };
        self.attempts.close();
        if started > 0 {
            tracing::info!("taking no new run, and waiting for {started} to finish");
        }
        tokio::select! {
            () = self.attempts.wait() => return,
            () = give_up => {}
        }
        for running in self.state().running.values() {
            running.interrupt(Interrupt::Aborted(
                "the aggregator stopped before the run ended".to_owned(),
            ));
        }
        // What cannot be removed in this time is removed after the restart.
        let _ = tokio::time::timeout(Duration::from_secs(45), self.attempts.wait()).await;
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn view(&self) -> MutexGuard<'_, View> {
        self.view.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Logs it once when it comes, changes or goes.
    pub(crate) fn set_problem(&self, name: &str, summary: Option<String>) {
        self.problems.send_if_modified(|problems| {
            if problems.get(name) == summary.as_ref() {
                return false;
            }
            if let Some(summary) = summary {
                tracing::warn!("{summary}");
                problems.insert(name.to_owned(), summary);
            } else if let Some(old) = problems.remove(name) {
                tracing::info!("no longer so: {old}");
            }
            true
        });
    }

    pub fn problems(&self) -> watch::Receiver<Problems> {
        self.problems.subscribe()
    }

    pub fn credential_expiry(&self) -> Option<Timestamp> {
        self.view().credential_expiry
    }

    pub fn has_repos(&self) -> bool {
        self.settings.borrow().is_some()
    }

    pub fn repo_names(&self) -> Vec<String> {
        let settings = self.settings.borrow();
        settings.iter().flat_map(|it| &it.repos).map(|repo| repo.name.clone()).collect()
    }

    pub fn run(&self, id: &str) -> store::Result<Option<Run>> {
        self.view().store.run(id)
    }

    /// Newest first, from just after the run `after`.
    pub fn runs(
        &self,
        mut filter: Filter,
        after: Option<&str>,
        limit: usize,
    ) -> store::Result<Vec<Run>> {
        filter.repo =
            filter.repo.map(|given| self.find_repo(&given).map_or(given, |(_, repo)| repo.name));
        self.view().store.list(&filter, after, limit)
    }

    pub fn attempts_of(&self, run: &Run) -> store::Result<Vec<AttemptRecord>> {
        let view = self.view();
        let mut attempts = view.store.attempts(&run.id)?;
        for attempt in &mut attempts {
            attempt.report = view.store.report(&run.id, attempt.number)?;
        }
        if run.status == Status::Running
            && attempts.iter().all(|ended| ended.number != run.attempts)
        {
            let report = view.witnesses.get(&run.id).map(|witness| witness.report());
            attempts
                .push(AttemptRecord { report: report.unwrap_or_default(), ..run.last_attempt() });
        }
        Ok(attempts)
    }

    pub fn count_by_status(&self) -> store::Result<Vec<(Status, u32)>> {
        self.view().store.count_by_status()
    }

    /// All attempts, one after the other. It does not exist before the first.
    pub fn log_path(&self, run: &Run) -> PathBuf {
        self.folders.log(run)
    }

    pub fn artifacts_path(&self, run: &Run) -> PathBuf {
        self.folders.artifacts(run)
    }
}
