//! Looks after the executor and the disk: orphans, outages, the token's expiry and old runs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use nodewell_runner::Fault;
use nodewell_runner::executor::Executor;

use crate::service::Ci;
use crate::settings::Settings;
use crate::store;

const TICK: Duration = Duration::from_secs(1);
const SWEEP_INTERVAL: Duration = Duration::from_secs(30);
const OUTAGE_INTERVAL: Duration = Duration::from_secs(5);
const EXPIRY_WARNING: Duration = Duration::from_secs(3600);
const DELETIONS_AT_ONCE: u32 = 500;

impl Ci {
    pub(crate) async fn keep_up(self: &Arc<Self>, settings: &Arc<Settings>) {
        let (executor, disk) = (self.keep_executor(settings), self.keep_disk(settings));
        tokio::join!(executor, disk, self.watch_secrets(settings));
    }

    async fn keep_executor(&self, settings: &Settings) {
        let executor = &*settings.runs.executor;
        loop {
            self.check_expiry(executor).await;
            let swept = self.sweep(executor).await;
            self.set_problem("runs.executor", swept.as_ref().err().map(Fault::to_string));
            let stored = if swept.is_ok() { self.resume() } else { Ok(()) };
            if let Err(error) = stored.and_then(|()| self.forget_old_runs(settings.keep)) {
                tracing::error!("{error}");
            }
            let since = Instant::now();
            let is_down = || swept.is_err() || self.state().outage.is_some();
            while since.elapsed() < if is_down() { OUTAGE_INTERVAL } else { SWEEP_INTERVAL } {
                tokio::time::sleep(TICK).await;
            }
        }
    }

    /// Removes our sandboxes that belong to no attempt. An attempt is known before its sandbox exists.
    async fn sweep(&self, executor: &dyn Executor) -> Result<(), Fault> {
        let mut orphans = executor.list().await?;
        orphans.sort();
        orphans.dedup();
        orphans.retain(|id| self.state().running.values().all(|running| running.sandbox != *id));
        let removals = orphans.iter().map(async |id| match executor.remove(id).await {
            Ok(()) => tracing::info!("removed the orphan {id}"),
            Err(fault) => tracing::warn!("cannot remove the orphan {id}: {fault}"),
        });
        futures_util::future::join_all(removals).await;
        Ok(())
    }

    fn resume(&self) -> store::Result<()> {
        let mut state = self.state();
        state.outage = None;
        for mut run in state.store.held_for_credential()? {
            run.wait(None);
            state.store.save(&run)?;
        }
        self.queue_changed.notify_one();
        Ok(())
    }

    async fn check_expiry(&self, executor: &dyn Executor) {
        let expiry = executor.credential_expiry().await;
        self.view().credential_expiry = expiry;
        let now = Timestamp::now();
        let warning = expiry.filter(|&expiry| expiry < now + EXPIRY_WARNING).map(|expiry| {
            let verb = if expiry <= now { "expired" } else { "expires" };
            format!("the cluster token {verb} at {expiry}; run `nodewell kubeconfig refresh`")
        });
        self.set_problem("runs.cluster_token", warning);
    }

    fn forget_old_runs(&self, keep: Duration) -> store::Result<()> {
        let Ok(oldest_kept) = Timestamp::now().checked_sub(keep) else { return Ok(()) };
        let state = self.state();
        state.store.atomically(|| {
            for run in state.store.ended_before(oldest_kept, DELETIONS_AT_ONCE)? {
                let _ = std::fs::remove_file(self.folders.log(&run));
                let _ = std::fs::remove_file(self.folders.artifacts(&run));
                state.store.delete(&run.id)?;
            }
            Ok(())
        })
    }
}
