//! The handle that every job of the fleet works through.

use std::sync::{Arc, Mutex, MutexGuard};

use nodewell_base::alarm::Alarms;
use nodewell_base::liveness::Liveness;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::registry::{Counters, Registry};
use crate::authority::Authority;
use crate::error::{Error, Result};
use crate::store::Store;

/// A handle on the fleet. Clones share it.
#[derive(Clone)]
pub struct Fleet {
    registry: Arc<Mutex<Registry>>,
    store: Arc<Store>,
    pub(crate) authority: Arc<Authority>,
    pub(crate) alarms: Alarms,
    pub(crate) liveness: Liveness,
    /// Someone waits for the unsaved changes.
    pub(crate) save_now: Arc<Notify>,
    /// Events were stored, or storing them began or ceased to fail.
    pub(crate) news: watch::Sender<()>,
    /// Stops the tasks that the current settings started.
    outputs: Arc<Mutex<CancellationToken>>,
    pub(crate) stop: CancellationToken,
    pub(crate) tasks: TaskTracker,
}

impl Fleet {
    pub(crate) fn new(
        registry: Registry,
        store: Store,
        authority: Authority,
        alarms: Alarms,
        liveness: Liveness,
    ) -> Self {
        Self {
            registry: Arc::new(Mutex::new(registry)),
            store: Arc::new(store),
            authority: Arc::new(authority),
            alarms,
            liveness,
            save_now: Arc::default(),
            news: watch::Sender::new(()),
            outputs: Arc::default(),
            stop: CancellationToken::new(),
            tasks: TaskTracker::new(),
        }
    }

    pub fn counters(&self) -> Counters {
        self.registry().counters
    }

    /// Changes whenever an event has been stored: a node's grade or state may have changed.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.news.subscribe()
    }

    /// Closes every stream and saves what is unsaved.
    pub async fn shut_down(&self) {
        self.stop.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    pub(crate) fn registry(&self) -> MutexGuard<'_, Registry> {
        self.registry.lock().expect("a panic ends the process")
    }

    /// Makes a change, and returns once it is on disk.
    pub(crate) async fn commit<T>(
        &self,
        change: impl FnOnce(&mut Registry) -> Result<T>,
    ) -> Result<T> {
        let (result, saved) = {
            let mut registry = self.registry();
            // Alarms are recorded first, so that one from before this change has the earlier event.
            registry.record_alarms(self.alarms.list());
            (change(&mut registry)?, registry.unsaved.waiter())
        };
        self.save_now.notify_one();
        let saved = tokio::select! {
            biased;
            Ok(saved) = saved => saved,
            () = self.stop.cancelled() => Err("the aggregator is stopping".into()),
        };
        saved.map(|()| result).map_err(Error::NotSaved)
    }

    pub(crate) async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> T + Send + 'static,
    ) -> T {
        let store = self.store.clone();
        off_thread(move || work(&store)).await
    }

    /// Stops the tasks of the old settings, and gives the token for those of the new.
    pub(crate) fn replace_outputs(&self) -> CancellationToken {
        let mut outputs = self.outputs.lock().expect("a panic ends the process");
        std::mem::replace(&mut *outputs, self.stop.child_token()).cancel();
        outputs.clone()
    }

    pub(crate) fn spawn(
        &self,
        stop: &CancellationToken,
        task: impl Future<Output = ()> + Send + 'static,
    ) {
        self.tasks.spawn(stop.clone().run_until_cancelled_owned(task));
    }
}

/// Runs work that blocks or takes long, away from the threads that serve agents.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(done) => done,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and will drop this task.
        Err(Err(_)) => std::future::pending().await,
    }
}
