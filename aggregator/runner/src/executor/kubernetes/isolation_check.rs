//! What is known of the cluster's enforcement, kept up to date in the background.

use std::sync::OnceLock;
use std::time::Duration;

use nodewell_base::Backoff;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::probe::Probe;
use crate::executor::isolation::Isolation;

/// A cluster's network plugin can be changed.
const CHECK_INTERVAL: Duration = Duration::from_hours(6);
const FIRST_RETRY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct IsolationCheck(OnceLock<(watch::Receiver<Isolation>, AbortOnDropHandle<()>)>);

impl IsolationCheck {
    pub fn start(&self, probe: Probe) {
        self.0.get_or_init(|| {
            let (sender, latest) = watch::channel(Isolation::Pending);
            (latest, AbortOnDropHandle::new(tokio::spawn(keep_checking(probe, sender))))
        });
    }

    pub fn latest(&self) -> Isolation {
        match self.0.get() {
            Some((latest, _)) => latest.borrow().clone(),
            None => Isolation::NotChecked,
        }
    }
}

async fn keep_checking(probe: Probe, latest: watch::Sender<Isolation>) {
    let mut failures = 0;
    loop {
        let found = probe.run().await;
        failures = if matches!(found, Isolation::Unknown(_)) { failures + 1 } else { 0 };
        match (latest.send_replace(found.clone()) == found, found.is_in_doubt()) {
            (true, _) => {}
            (false, true) => {
                tracing::warn!("pulls of people without write access need --trust-pulls: {found}")
            }
            (false, false) => tracing::info!("{found}"),
        }
        let retry = Backoff::new(FIRST_RETRY, CHECK_INTERVAL);
        tokio::time::sleep(if failures == 0 { CHECK_INTERVAL } else { retry.jittered(failures) })
            .await;
    }
}
