//! Nodes: enrolment, presence, history and alerts.
//!
//! What is true now lives in memory, behind one lock (`roster`). Each change is noted as unsaved,
//! and one task writes those notes to SQLite (`store`). Whoever must not answer before a change is
//! on disk waits for that task. Only history is read back from the database.

mod acknowledgements;
mod alerts;
mod authority;
mod backup;
mod budget;
mod enrolment;
mod error;
mod event;
mod grpc;
pub mod keys;
mod kubernetes;
mod node;
mod outliers;
mod presence;
mod report;
mod roster;
mod series;
mod session;
mod settings;
mod silences;
mod store;
mod survey;
mod tokens;
mod upkeep;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::acknowledgements::AcknowledgedFault;
pub use self::alerts::{Alarm, AlertSettings, LOST_ADVICE};
use self::authority::Authority;
pub use self::backup::back_up;
pub use self::enrolment::{Claim, Enrolment};
pub use self::error::{Error, Result};
pub use self::event::{Event, Happening, StoredEvent, check_title};
pub use self::node::{NodeDetail, NodeSummary};
pub use self::presence::State;
pub use self::report::{DiskSummary, GpuSummary, Hardware};
use self::roster::Roster;
pub use self::roster::Tallies;
pub use self::series::{Point, Series, SeriesName, SeriesQuery};
pub use self::settings::Settings;
pub use self::silences::{CheckFilter, Silence};
pub use self::store::EventQuery;
use self::store::Store;
pub use self::survey::Glance;
pub use self::tokens::TokenSummary;

/// A handle on the fleet. Clones share it.
#[derive(Clone)]
pub struct Fleet(Arc<Shared>);

struct Shared {
    roster: Mutex<Roster>,
    store: Store,
    authority: Authority,
    /// Someone waits for the unsaved changes.
    save_now: Notify,
    /// Events were stored, or storing them began or ceased to fail.
    news: watch::Sender<()>,
    /// Stops the tasks that the current settings started.
    outputs: Mutex<CancellationToken>,
    stop: CancellationToken,
    tasks: TaskTracker,
}

impl Fleet {
    /// Opens `fleet.sqlite` and `keys/` in the state directory, or makes them, and starts the
    /// fleet's own tasks.
    pub fn open(state_dir: &Path, settings: &Settings, alerts: &AlertSettings) -> Result<Self> {
        let store = Store::open(&state_dir.join("fleet.sqlite"))?;
        let roster = Roster::restore(store.load()?, settings.clone());
        let fleet = Self(Arc::new(Shared {
            roster: Mutex::new(roster),
            store,
            authority: Authority::open(state_dir)?,
            save_now: Notify::new(),
            news: watch::Sender::new(()),
            outputs: Mutex::default(),
            stop: CancellationToken::new(),
            tasks: TaskTracker::new(),
        }));
        fleet.configure(settings, alerts)?;
        fleet.spawn(&fleet.0.stop, upkeep::watch_deadlines(fleet.clone()));
        fleet.spawn(&fleet.0.stop, outliers::watch(fleet.clone()));
        fleet
            .spawn(&fleet.0.stop, alerts::resolve_leftovers(fleet.clone(), alerts::LEFTOVER_GRACE));
        fleet.0.tasks.spawn(upkeep::keep_saving(fleet.clone()));
        Ok(fleet)
    }

    /// Takes new settings, or fails and changes nothing.
    pub fn configure(&self, settings: &Settings, alerts: &AlertSettings) -> Result<()> {
        let webhooks = alerts.webhooks()?;
        let cluster = settings.kubernetes.clone().map(kubernetes::Publisher::new).transpose()?;

        let outputs = self.0.stop.child_token();
        std::mem::replace(&mut *lock(&self.0.outputs), outputs.clone()).cancel();
        self.roster().settings = settings.clone();
        self.roster().track_webhooks(&webhooks);
        for webhook in webhooks {
            self.spawn(&outputs, webhook.deliver(self.clone()));
        }
        match cluster {
            Some(cluster) => self.spawn(&outputs, cluster.publish(self.clone())),
            None => kubernetes::ALARMS.iter().for_each(|name| self.set_alarm(name, None)),
        }
        Ok(())
    }

    /// Changes whenever an event has been stored: a node's grade or state may have changed.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.0.news.subscribe()
    }

    /// Closes every stream and saves what is unsaved.
    pub async fn shut_down(&self) {
        self.0.stop.cancel();
        self.0.tasks.close();
        self.0.tasks.wait().await;
    }

    fn roster(&self) -> MutexGuard<'_, Roster> {
        lock(&self.0.roster)
    }

    /// Makes a change, and returns once it is on disk.
    async fn commit<T>(&self, change: impl FnOnce(&mut Roster) -> Result<T>) -> Result<T> {
        let (result, saved) = {
            let mut roster = self.roster();
            (change(&mut roster)?, roster.unsaved.waiter())
        };
        self.0.save_now.notify_one();
        let saved = tokio::select! {
            biased;
            Ok(saved) = saved => saved,
            () = self.0.stop.cancelled() => Err("the aggregator is stopping".into()),
        };
        saved.map(|()| result).map_err(Error::NotSaved)
    }

    fn spawn(&self, stop: &CancellationToken, task: impl Future<Output = ()> + Send + 'static) {
        self.0.tasks.spawn(stop.clone().run_until_cancelled_owned(task));
    }
}

/// A panic while serving one node must not take the others down with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
