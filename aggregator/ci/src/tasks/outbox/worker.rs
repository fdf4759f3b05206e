//! Empties the outbox. Each repository has a worker, so that one forge's outage delays no other.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use nodewell_base::Backoff;
use nodewell_base::alarm::{AlarmKind, Alarms};
use tokio::time::sleep;
use tracing::Instrument;

use super::delivery::{Delivery, Failure};
use crate::error::Result;
use crate::handles::Wakeups;
use crate::settings::{Repo, Settings};
use crate::store::{Database, Outgoing, Store};
use crate::tasks::supervisor::{self, Task};

/// The polling interval while messages are in backoff or on hold.
const TICK: Duration = Duration::from_millis(250);
const MAX_MESSAGE_WAIT: Duration = Duration::from_mins(10);
const OUTAGE_BACKOFF: Backoff = Backoff::new(Duration::from_millis(500), Duration::from_secs(30));
const MESSAGE_BACKOFF: Backoff = Backoff::new(Duration::from_millis(500), MAX_MESSAGE_WAIT);
/// Fewer failures in a row are taken as transient, and raise no alarm.
const FAILURES_TO_ALARM: u32 = 3;
/// A working forge may refuse a message only because a replica lags. This many retries take a day.
const MAX_REFUSALS: u32 = 160;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Outbox {
    pub db: Database,
    pub wakeups: Wakeups,
    pub alarms: Alarms,
}

impl Task for Outbox {
    async fn run(&self, settings: &Arc<Settings>) {
        let work = |repo| {
            self.work_for(settings, repo)
                .instrument(tracing::info_span!("outbox", repo = %repo.name))
        };
        futures_util::future::join_all(settings.repos.iter().map(work)).await;
        std::future::pending().await
    }

    fn forget(&self, settings: Option<&Settings>) {
        supervisor::clear_unwatched(&self.alarms, &[AlarmKind::Outbox], settings);
    }
}

impl Outbox {
    /// Gives the last statuses a moment to leave. What remains is sent after the next start.
    pub async fn flush(&self, settings: &Settings) {
        let is_waiting = |repo: &Repo| {
            has_receiver(repo)
                && !self.alarms.is_raised(AlarmKind::Outbox.of(&repo.name))
                && matches!(self.db.read(|store| next(store, repo)), Ok(Some(_)))
        };
        let flushed = async {
            while settings.repos.iter().any(is_waiting) {
                sleep(TICK / 5).await;
            }
        };
        let _ = tokio::time::timeout(FLUSH_TIMEOUT, flushed).await;
    }

    async fn work_for(&self, settings: &Settings, repo: &Repo) {
        let (name, alarm) = (&repo.name, AlarmKind::Outbox.of(&repo.name));
        let wakeups = self.wakeups.of(name);
        while !has_receiver(repo) {
            self.alarms.clear(alarm.clone());
            let name = name.clone();
            let _ = self.db.write(move |write| write.empty_outbox(&name)).await;
            sleep(Duration::from_mins(1)).await;
            wakeups.outbox.notified().await;
        }
        let due = name.clone();
        let _ = self.db.write(move |write| write.make_outgoing_due(&due)).await;
        let mut outages = 0;
        loop {
            let (wait, outage) = match self.deliver_next(settings, repo).await {
                Ok(found_one) => {
                    outages = 0;
                    (if found_one { Duration::ZERO } else { TICK }, None)
                }
                Err(Failure { why, wait, .. }) => {
                    outages += 1;
                    let wait = wait.unwrap_or(OUTAGE_BACKOFF.jittered(outages));
                    (wait, (outages >= FAILURES_TO_ALARM || wait > MAX_MESSAGE_WAIT).then_some(why))
                }
            };
            let stuck =
                || self.db.read(|store| store.outbox_error(name, FAILURES_TO_ALARM)).ok().flatten();
            let problem =
                outage.or_else(stuck).map(|why| format!("{name}: cannot deliver results: {why}"));
            self.alarms.set(alarm.clone(), problem);
            if wait == TICK
                && matches!(self.db.read(|store| store.count_outgoing(Some(name))), Ok(0))
            {
                wakeups.outbox.notified().await;
            } else {
                sleep(wait).await;
            }
        }
    }

    /// Returns whether a message was due. An error is an outage, and counts against no message.
    async fn deliver_next(
        &self,
        settings: &Settings,
        repo: &Repo,
    ) -> std::result::Result<bool, Failure> {
        let Some(outgoing) = self.db.read(|store| next(store, repo))? else { return Ok(false) };
        let id = outgoing.id;
        match (Delivery { db: &self.db, settings, repo }).deliver(&outgoing).await {
            Ok(()) => self.db.write(move |write| write.remove_outgoing(id)).await?,
            Err(failure) if failure.is_outage() => return Err(failure),
            Err(failure) => self.try_later(&outgoing, failure).await?,
        }
        Ok(true)
    }

    async fn try_later(&self, outgoing: &Outgoing, failure: Failure) -> Result<()> {
        let (id, failures) = (outgoing.id, outgoing.failures + 1);
        if failure.is_refusal() && failures >= MAX_REFUSALS {
            tracing::error!(
                "gave up on a message that the forge has refused for a day: {}",
                failure.why
            );
            return self.db.write(move |write| write.remove_outgoing(id)).await;
        }
        if failures == 1 {
            tracing::warn!("cannot deliver a message, and will retry: {}", failure.why);
        }
        let wait = MESSAGE_BACKOFF.after(failures);
        self.db.write(move |write| write.postpone(id, write.now + wait, &failure.why)).await
    }
}

fn has_receiver(repo: &Repo) -> bool {
    repo.forge.is_some() || repo.reporting.command.is_some()
}

/// After a restore nothing is posted, since the forge may have newer results than the database.
fn next(store: &Store, repo: &Repo) -> Result<Option<Outgoing>> {
    if store.hold()?.is_some() {
        Ok(None)
    } else {
        store.next_outgoing(&repo.name, Timestamp::now())
    }
}
