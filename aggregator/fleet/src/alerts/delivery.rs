//! The task that brings one webhook its alerts, in order and at least once.

use std::collections::BTreeMap;
use std::time::Duration;

use nodewell_base::alarm::{AlarmId, AlarmKind};
use nodewell_base::{Backoff, keys, root_cause};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::payload;
use super::retry::Retry;
use super::webhook::{Failure, Webhook};
use crate::model::event::{Event, StoredEvent};
use crate::settings::Format;
use crate::state::handle::Fleet;
use crate::store::Store;

/// Slack takes one message a second. What happens meanwhile shares the next post.
const MIN_WAIT: Duration = Duration::from_secs(1);
const BACKOFF: Backoff = Backoff::new(MIN_WAIT, Duration::from_mins(1));
/// The timeout of a post. It grows, since each post that times out reaches a slow receiver twice.
const TIMEOUT: Backoff = Backoff::new(Duration::from_mins(2), Duration::from_hours(1));
const FAILURES_BEFORE_ALARM: u32 = 3;
const WAIT_BEFORE_ALARM: Duration = Duration::from_mins(1);
/// Older alerts are not sent, even to a receiver that was down for longer.
const MAX_AGE: Duration = Duration::from_hours(24 * 7);

struct Delivery {
    fleet: Fleet,
    webhook: Webhook,
    alarm: AlarmId,
    retry: Retry,
    /// Posts in a row that failed.
    failures: u32,
    /// Posts that got no answer since the start.
    timeouts: u32,
    /// Whether the receiver was told that `fleet.sqlite` cannot be written.
    knows_database_fails: bool,
    last_post: Option<Instant>,
}

/// Starts a task for each webhook, which runs until `stop`.
pub fn start(fleet: &Fleet, webhooks: Vec<Webhook>, stop: &CancellationToken) {
    move_cursors(fleet, &webhooks);
    let mut alarms = Vec::new();
    let mut at_host = BTreeMap::new();
    for webhook in webhooks {
        let host = webhook.host().to_owned();
        let alarm = match *at_host.entry(host.clone()).and_modify(|it| *it += 1).or_insert(1) {
            1 => AlarmKind::Webhook.of(host),
            number => AlarmKind::Webhook.of(format!("{host}#{number}")),
        };
        alarms.push(alarm.clone());
        let delivery = Delivery {
            fleet: fleet.clone(),
            webhook,
            alarm,
            retry: Retry::default(),
            failures: 0,
            timeouts: 0,
            knows_database_fails: false,
            last_post: None,
        };
        fleet.spawn(stop, delivery.run());
    }
    fleet.alarms.clear_if(|it| it.id.kind == AlarmKind::Webhook && !alarms.contains(&it.id));
}

/// A new webhook hears what happens from now on. One that takes another's place, as a corrected
/// URL does, also hears what that one was not sent.
fn move_cursors(fleet: &Fleet, webhooks: &[Webhook]) {
    let mut registry = fleet.registry();
    let mut old = registry.ledger.delivered.clone();
    let kept: Vec<_> = webhooks.iter().map(|webhook| old.get(&webhook.id).copied()).collect();
    old.retain(|id, _| webhooks.iter().all(|webhook| webhook.id != *id));
    let start = old.into_values().min().unwrap_or(registry.last_event_id);
    let cursors =
        webhooks.iter().zip(kept).map(|(it, kept)| (it.id.clone(), kept.unwrap_or(start)));
    let cursors = cursors.collect();
    if cursors != registry.ledger.delivered {
        registry.edit_ledger().delivered = cursors;
    }
}

impl Delivery {
    async fn run(mut self) {
        let mut news = self.fleet.subscribe();
        loop {
            news.mark_unchanged();
            match self.post_next().await {
                Ok(has_posted) => {
                    self.failures = 0;
                    self.fleet.alarms.clear(self.alarm.clone());
                    if has_posted {
                        sleep(MIN_WAIT).await;
                    } else {
                        drop(timeout(payload::RESEND_PERIOD / 4, news.changed()).await);
                    }
                }
                Err(failure) => {
                    self.failures = self.failures.saturating_add(1);
                    self.fleet.registry().counters.webhook_failures += 1;
                    if self.failures == 1 {
                        let host = self.webhook.host();
                        tracing::warn!("will try the webhook at {host} again: {failure}");
                    } else if self.failures >= FAILURES_BEFORE_ALARM {
                        self.raise_alarm(&failure);
                    }
                    sleep(BACKOFF.jittered(self.failures).max(MIN_WAIT)).await;
                }
            }
        }
    }

    /// Returns whether there was anything to post.
    async fn post_next(&mut self) -> Result<bool, Failure> {
        let (cursor, save_error, since) = {
            let mut registry = self.fleet.registry();
            let cursor = registry.ledger.delivered.get(&self.webhook.id).copied().unwrap_or(0);
            (cursor, registry.save_error.clone(), registry.clock.now() - MAX_AGE)
        };
        let filter = self.webhook.filter.clone();
        let read =
            move |store: &Store| store.alerts_after(cursor, since, |it| filter.takes_event(it));
        let stored = self.fleet.with_store(read).await;
        let (stored, read_through) =
            stored.map_err(|error| Failure::Unreachable(root_cause(&error)))?;
        if stored.is_empty() && read_through > cursor {
            self.move_cursor(read_through);
        }
        let (waiting, stored): (Vec<_>, Vec<_>) = stored.into_iter().unzip();
        let posted = self.retry.choose(&waiting);
        let mut events = stored[posted.clone()].to_vec();
        if save_error.is_some() != self.knows_database_fails {
            let summary = save_error.as_deref().unwrap_or("fleet.sqlite can be written again");
            let event =
                Event::alarm(&AlarmKind::FleetDatabase.into(), save_error.is_some(), summary);
            if self.webhook.filter.takes_event(&event) {
                events.push(StoredEvent { id: format!("unstored-{}", keys::random_hex(8)), event });
            }
        }
        let is_resend_due = self.webhook.format == Format::Alertmanager
            && self.last_post.is_none_or(|at| at.elapsed() >= payload::RESEND_PERIOD);
        if events.is_empty() && !is_resend_due {
            return Ok(false);
        }

        let answer = match payload::body(&self.webhook, &self.fleet, &events) {
            Some(body) => self.post(&body).await,
            None => Ok(()),
        };
        let cursor = match answer {
            Ok(()) => {
                self.knows_database_fails = save_error.is_some();
                self.last_post = Some(Instant::now());
                self.retry.accepted(&waiting, posted)
            }
            Err(failure @ Failure::Rejected(_)) => {
                let Some(cursor) = self.retry.rejected(&waiting, posted) else {
                    return Err(failure);
                };
                let (id, host) = (waiting[0], self.webhook.host());
                tracing::error!(
                    "gave up event {id}: {host} takes later events but not this one ({failure})"
                );
                Some(cursor)
            }
            Err(failure) => return Err(failure),
        };
        if let Some(cursor) = cursor {
            self.move_cursor(cursor);
        }
        Ok(true)
    }

    /// A reload may have dropped this webhook meanwhile.
    fn move_cursor(&self, cursor: i64) {
        let id = self.webhook.id.clone();
        self.fleet.registry().edit_ledger().delivered.entry(id).and_modify(|it| *it = cursor);
    }

    async fn post(&mut self, body: &Value) -> Result<(), Failure> {
        let answer = {
            let mut post =
                std::pin::pin!(self.webhook.post(body, TIMEOUT.after(self.timeouts + 1)));
            match timeout(WAIT_BEFORE_ALARM, &mut post).await {
                Ok(answer) => answer,
                Err(_) => {
                    self.raise_alarm(&Failure::Unanswered);
                    post.await
                }
            }
        };
        self.timeouts += u32::from(matches!(answer, Err(Failure::Unanswered)));
        answer
    }

    fn raise_alarm(&self, failure: &Failure) {
        let host = self.webhook.host();
        let message =
            format!("alerts wait for the webhook at {host}: {failure}; check it and its URL");
        self.fleet.alarms.raise(self.alarm.clone(), message);
    }
}
