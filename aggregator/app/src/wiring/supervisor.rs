//! Ends `serve` when one of its tasks dies, and lets systemd end it when one hangs.

use std::convert::Infallible;
use std::time::Instant;

use anyhow::anyhow;
use nodewell_base::liveness::Liveness;
use nodewell_base::systemd::{self, NotifyState};

/// Gives the result of `work`, or an error as soon as a task dies.
pub async fn supervise<T>(
    liveness: &Liveness,
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    tokio::select! {
        result = work => result,
        name = liveness.death() => Err(anyhow!("the {name} has ended, so the aggregator stops")),
        never = feed_watchdog(liveness) => match never {},
    }
}

async fn feed_watchdog(liveness: &Liveness) -> Infallible {
    let Some(timeout) = systemd::watchdog_timeout() else { return std::future::pending().await };
    loop {
        match liveness.trouble(Instant::now()) {
            Some(trouble) => tracing::error!("{trouble}, so the watchdog is not fed"),
            None => systemd::notify(NotifyState::Watchdog),
        }
        tokio::time::sleep(timeout / 4).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_task_that_returns_ends_the_work_with_its_name() {
        let liveness = Liveness::default();
        let heartbeat = liveness.register("dispatcher");
        tokio::spawn(async move { heartbeat.beat() });
        let error = supervise::<()>(&liveness, std::future::pending()).await.unwrap_err();
        assert_eq!(error.to_string(), "the dispatcher has ended, so the aggregator stops");
    }
}
