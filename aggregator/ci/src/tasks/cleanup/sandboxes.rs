//! Looks after the executor: orphans, sandboxes that a deploy waits for, outages and the token's
//! expiry.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use nodewell_base::alarm::{AlarmKind, Alarms};
use nodewell_runner::Fault;
use nodewell_runner::executor::Executor;
use nodewell_runner::spec::SandboxId;

use crate::decide::admission::ExecutorHealth;
use crate::decide::pipelines::Input;
use crate::handles::{ExecutorState, LiveAttempts, Wakeups};
use crate::settings::Settings;
use crate::store::{Database, Store, UNRECORDED_SANDBOX};
use crate::tasks::supervisor::{self, Task};

const SWEEP_INTERVAL: Duration = Duration::from_secs(30);
/// The interval while runs wait for the executor, or for a sandbox to be removed.
const URGENT_INTERVAL: Duration = Duration::from_secs(5);
const EXPIRY_WARNING: Duration = Duration::from_hours(1);

pub struct Sweeper {
    pub db: Database,
    pub live: LiveAttempts,
    pub executor: ExecutorState,
    pub wakeups: Wakeups,
    pub alarms: Alarms,
}

impl Task for Sweeper {
    async fn run(&self, settings: &Arc<Settings>) {
        let executor = &*settings.runs.executor;
        loop {
            self.check_expiry(executor).await;
            let swept = self.sweep(executor).await;
            self.alarms.set(AlarmKind::Executor, swept.as_ref().err());
            if swept.is_ok() {
                self.executor.set_health(ExecutorHealth::Up);
                self.wakeups.dispatcher.notify_one();
            }
            tokio::time::sleep(URGENT_INTERVAL).await;
            if swept == Ok(true) {
                let woken = self.wakeups.sweeper.notified();
                let _ = tokio::time::timeout(SWEEP_INTERVAL - URGENT_INTERVAL, woken).await;
            }
        }
    }

    fn forget(&self, settings: Option<&Settings>) {
        supervisor::clear_without(
            &self.alarms,
            &[AlarmKind::Executor, AlarmKind::ClusterToken],
            settings,
        );
    }
}

impl Sweeper {
    /// Removes our sandboxes that belong to no attempt. Returns false if a run still waits for one.
    async fn sweep(&self, executor: &dyn Executor) -> Result<bool, Fault> {
        // Read these runs first, so that each attempt had ended before the executor was asked.
        let strays = self.db.read(Store::runs_with_stray_sandbox).unwrap_or_default();
        let mut orphans = self.orphans(executor).await?;
        let removals = orphans.iter().map(async |id| match executor.remove(id).await {
            Ok(()) => tracing::info!("removed the orphan {id}"),
            Err(fault) => tracing::warn!("cannot remove the orphan {id}: {fault}"),
        });
        futures_util::future::join_all(removals).await;
        if strays.is_empty() {
            return Ok(true);
        }
        orphans = executor.list().await?;
        let is_gone = |sandbox: &String| match &**sandbox {
            UNRECORDED_SANDBOX => orphans.iter().all(|id| self.live.owns(id)),
            name => orphans.iter().all(|id| id.as_str() != name),
        };
        let (count, strays) = (strays.len(), strays.into_iter());
        let gone: Vec<_> = strays
            .filter_map(|run| {
                Some(Input::SandboxGone {
                    sandbox: run.marks.sandbox.filter(is_gone)?,
                    run: run.id,
                })
            })
            .collect();
        let is_all = gone.len() == count;
        let saved =
            self.db.write(|write| gone.into_iter().try_for_each(|it| write.offer(it).map(drop)));
        Ok(saved.await.is_ok() && is_all)
    }

    async fn orphans(&self, executor: &dyn Executor) -> Result<Vec<SandboxId>, Fault> {
        let mut orphans = executor.list().await?;
        orphans.sort();
        orphans.dedup();
        orphans.retain(|id| !self.live.owns(id));
        Ok(orphans)
    }

    async fn check_expiry(&self, executor: &dyn Executor) {
        let (expiry, now) = (executor.credential_expiry().await, Timestamp::now());
        self.executor.set_credential_expiry(expiry);
        let warning = expiry.filter(|&expiry| expiry < now + EXPIRY_WARNING).map(|expiry| {
            let verb = if expiry <= now { "expired" } else { "expires" };
            format!("the cluster token {verb} at {expiry}; run `nodewell kubeconfig refresh`")
        });
        self.alarms.set(AlarmKind::ClusterToken, warning);
    }
}
