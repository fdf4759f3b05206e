//! Runs a task under the settings that are in force, and starts it again when they change.

use std::sync::Arc;

use nodewell_base::alarm::{AlarmKind, Alarms};
use nodewell_base::liveness::Liveness;
use tokio_util::sync::CancellationToken;

use crate::handles::Repos;
use crate::settings::Settings;

pub trait Task: Send + Sync + 'static {
    /// The future may be dropped at any await. If it returns, the aggregator exits.
    fn run(&self, settings: &Arc<Settings>) -> impl Future<Output = ()> + Send;

    /// Clears the alarms that cannot apply under these settings.
    fn forget(&self, _settings: Option<&Settings>) {}
}

pub struct Supervisor<'a> {
    pub repos: &'a Repos,
    pub liveness: &'a Liveness,
    pub stop: CancellationToken,
}

impl Supervisor<'_> {
    pub fn spawn(&self, name: &'static str, task: impl Task) {
        let (mut changes, stop) = (self.repos.changes.clone(), self.stop.clone());
        let heartbeat = self.liveness.register(name);
        tokio::spawn(async move {
            loop {
                let settings = changes.borrow_and_update().clone();
                task.forget(settings.as_deref());
                let work = async {
                    match &settings {
                        Some(settings) => task.run(settings).await,
                        None => std::future::pending().await,
                    }
                };
                tokio::select! {
                    () = stop.cancelled() => break,
                    changed = changes.changed() => if changed.is_err() { break },
                    () = heartbeat.idle_until(work) => return,
                }
            }
            heartbeat.retire();
        });
    }
}

/// Clears the alarms of these kinds whose repository is not watched.
pub fn clear_unwatched(alarms: &Alarms, kinds: &[AlarmKind], settings: Option<&Settings>) {
    alarms.clear_if(|alarm| {
        let is_watched = |name: &String| settings.is_some_and(|it| it.repo(&name.into()).is_some());
        kinds.contains(&alarm.id.kind) && !alarm.id.subject.as_ref().is_some_and(is_watched)
    });
}

/// Clears the alarms of these kinds if there are no settings, and so no executor.
pub fn clear_without(alarms: &Alarms, kinds: &[AlarmKind], settings: Option<&Settings>) {
    alarms.clear_if(|alarm| settings.is_none() && kinds.contains(&alarm.id.kind));
}
