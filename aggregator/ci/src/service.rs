//! Opens the database, starts the tasks, and gives the caller its handles.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use nodewell_base::alarm::{AlarmKind, Alarms};
use nodewell_base::liveness::Liveness;
use nodewell_runner::checkout::Checkouts;
use nodewell_runner::spec::Interrupt;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::error::Result;
use crate::files::Files;
use crate::handles::{
    ExecutorState, LiveAttempts, NodeRegistry, Overview, Queue, Repos, Results, Runs, Wakeups,
};
use crate::model::observation::Nodes;
use crate::settings::Settings;
use crate::store::{Database, Effect, Store};
use crate::tasks::attempt::Attempts;
use crate::tasks::cleanup::{BucketKeeper, Disk, Retention, Sweeper};
use crate::tasks::dispatcher::Dispatcher;
use crate::tasks::notifier::Notifier;
use crate::tasks::outbox::Outbox;
use crate::tasks::prover::Prover;
use crate::tasks::supervisor::Supervisor;
use crate::tasks::watcher::Watcher;
use crate::tasks::{maintenance, recovery};

/// What cannot be removed in this time after a drain is removed after the restart.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(45);

pub struct Startup<'a> {
    /// The caller has locked this directory.
    pub state_dir: &'a Path,
    pub settings: Option<Settings>,
    /// The operator says that the state directory comes from a snapshot.
    pub is_restored: bool,
    pub nodes: Arc<dyn Nodes>,
    pub alarms: Alarms,
    pub liveness: &'a Liveness,
}

#[derive(Clone)]
pub struct Handles {
    pub repos: Repos,
    pub runs: Runs,
    pub results: Results,
    pub overview: Overview,
    pub queue: Queue,
    pub nodes: NodeRegistry,
}

pub struct Service {
    pub handles: Handles,
    settings: watch::Sender<Option<Arc<Settings>>>,
    draining: CancellationToken,
    /// Tracks the dispatcher and each attempt.
    work: TaskTracker,
    live: LiveAttempts,
    outbox: Outbox,
}

impl Service {
    pub fn start(startup: Startup<'_>) -> Result<Self> {
        let Startup { state_dir, settings, is_restored, nodes, alarms, liveness } = startup;
        let (path, files) = (state_dir.join("ci.sqlite"), Files::new(state_dir, state_dir));
        let (store, origin) = Store::open(&path)?;
        let retries = settings.as_ref().map_or(0, |settings| settings.retries);
        let hold = recovery::recover(&store, &files, (origin, is_restored), retries)?;
        alarms.set(AlarmKind::Restored, hold.map(|hold| recovery::alarm(&hold)));

        let (wakeups, live, executor) =
            (Wakeups::default(), LiveAttempts::default(), ExecutorState::default());
        let effects = carry_out(wakeups.clone(), live.clone());
        let db = Database::start(
            (store, path),
            alarms.clone(),
            liveness.register("runs_writer"),
            effects,
        );
        let settings = watch::Sender::new(settings.map(Arc::new));
        let repos = Repos { changes: settings.subscribe(), wakeups, files: files.clone() };
        let handles = Handles {
            runs: Runs {
                db: db.clone(),
                repos: repos.clone(),
                live: live.clone(),
                executor,
                alarms: alarms.clone(),
            },
            overview: Overview { db: db.clone() },
            results: Results { db: db.clone(), files },
            queue: Queue { db: db.clone(), repos: repos.clone() },
            nodes: NodeRegistry::load(nodes, db.clone(), repos.clone(), live.clone())?,
            repos,
        };
        let outbox = Outbox { db, wakeups: handles.repos.wakeups.clone(), alarms };
        let (draining, work) = Default::default();
        let service = Self { handles, settings, draining, work, live, outbox };
        service.spawn_tasks(liveness);
        Ok(service)
    }

    fn spawn_tasks(&self, liveness: &Liveness) {
        let Handles { repos, runs, queue, nodes, .. } = self.handles.clone();
        let Runs { db, live, executor, alarms, .. } = runs.clone();
        let (files, wakeups) = (repos.files.clone(), repos.wakeups.clone());
        let attempts = Attempts {
            db: db.clone(),
            nodes: nodes.clone(),
            executor: executor.clone(),
            files: files.clone(),
            checkouts: Checkouts::new(files.checkouts()),
            wakeups: wakeups.clone(),
        };
        let prover = Prover {
            attempts: attempts.clone(),
            live: live.clone(),
            alarms: alarms.clone(),
            work: self.work.clone(),
            draining: self.draining.clone(),
            under_way: Arc::default(),
        };
        let dispatcher = Dispatcher {
            attempts,
            repos: repos.clone(),
            live: live.clone(),
            work: self.work.clone(),
        };
        self.work.spawn(dispatcher.run(liveness.register("dispatcher"), self.draining.clone()));

        let until_drained = Supervisor { repos: &repos, liveness, stop: self.draining.clone() };
        until_drained.spawn("prover", prover);
        let notifier =
            Notifier { db: db.clone(), fleet: nodes.fleet.clone(), wakeups: wakeups.clone() };
        until_drained.spawn("notifier", notifier);
        until_drained.spawn("watchers", Watcher::new(db.clone(), runs, queue, alarms.clone()));
        until_drained.spawn(
            "sweeper",
            Sweeper { db: db.clone(), live, executor, wakeups, alarms: alarms.clone() },
        );
        until_drained.spawn("retention", Retention { db: db.clone(), files: files.clone() });
        let keeper = BucketKeeper { files: files.clone(), alarms: alarms.clone() };
        until_drained.spawn("disk", Disk { db, files, alarms: alarms.clone() });
        until_drained.spawn("maintenance", maintenance::NodeMaintenance { nodes, alarms });
        // Runs still end while the aggregator drains.
        let to_the_end = Supervisor { stop: CancellationToken::new(), ..until_drained };
        to_the_end.spawn("outbox", self.outbox.clone());
        to_the_end.spawn("store", keeper);
    }

    /// Runs that have started keep the old settings.
    pub fn reload(&self, settings: Option<Settings>) {
        self.settings.send_replace(settings.map(Arc::new));
        self.handles.repos.wakeups.dispatcher.notify_one();
    }

    /// Starts no more runs, waits for the started ones until `give_up`, and then aborts them.
    pub async fn drain(&self, give_up: impl Future<Output = ()>) {
        self.draining.cancel();
        self.work.close();
        if let started @ 1.. = self.live.count() {
            tracing::info!("taking no new run, and waiting for {started} to finish");
        }
        tokio::select! {
            () = self.work.wait() => {}
            () = give_up => {
                let reason = "the aggregator stopped before the run ended".to_owned();
                self.live.interrupt(None, &Interrupt::Aborted(reason));
                let _ = tokio::time::timeout(CLEANUP_TIMEOUT, self.work.wait()).await;
            }
        }
        if let Some(settings) = self.handles.repos.settings() {
            self.outbox.flush(&settings).await;
        }
    }
}

fn carry_out(wakeups: Wakeups, live: LiveAttempts) -> impl Fn(Effect) {
    move |effect| match effect {
        Effect::Interrupt(run, why) => {
            let interrupt =
                if why.lets_deploy_end() { Interrupt::Superseded } else { Interrupt::Cancelled };
            live.interrupt(Some(&run), &interrupt(why.to_string()));
        }
        Effect::Dispatch => wakeups.dispatcher.notify_one(),
        Effect::Deliver(repo) => wakeups.of(&repo).outbox.notify_one(),
        Effect::Notify => wakeups.notifier.notify_one(),
        Effect::Poll(repo) => wakeups.poll(&repo),
    }
}
