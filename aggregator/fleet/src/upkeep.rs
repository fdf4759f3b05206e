//! What happens as time passes: deadlines fall due, changes are saved, and history is thinned.

use std::ops::Bound::{Excluded, Unbounded};
use std::time::Duration;

use tokio::time::{Instant, sleep};
use tonic::Status;

use crate::presence::{Overdue, Presence};
use crate::roster::Roster;
use crate::store::Store;
use crate::{Fleet, State, event};

const TICK: Duration = Duration::from_millis(500);
/// A tick this late means that the process was stopped or starved, and heard nobody.
const STALL: Duration = Duration::from_secs(2);
const THINNING_PERIOD: Duration = Duration::from_secs(5);
/// So each node's turn comes every 15 minutes.
const THINNING_ROUNDS: usize = 180;

pub async fn watch_deadlines(fleet: Fleet) {
    let (mut last_tick, mut excused) = (Instant::now(), 0);
    loop {
        sleep(TICK).await;
        let mut roster = fleet.roster();
        let now = Instant::now();
        if now - std::mem::replace(&mut last_tick, now) > STALL {
            roster.nodes.values_mut().for_each(|node| node.presence.excuse(now));
        }
        let still_excused = roster.nodes.values().filter(|node| node.presence.is_excused).count();
        if still_excused < std::mem::replace(&mut excused, still_excused) {
            roster.nodes.values_mut().for_each(|node| node.presence.wait_for_the_rest(now));
        }
        roster.judge_absences(now);
        roster.end_silences(|silence| silence.until <= event::now());
    }
}

/// Runs until the fleet stops, and then saves once more.
pub async fn keep_saving(fleet: Fleet) {
    let (mut thinned_through, mut thinning_due) = (None, Instant::now());
    loop {
        tokio::select! {
            () = fleet.0.stop.cancelled() => break,
            () = fleet.0.save_now.notified() => {}
            () = sleep(TICK) => {}
        }
        save(&fleet).await;
        if Instant::now() >= thinning_due {
            thinned_through = thin_after(&fleet, thinned_through).await;
            thinning_due = Instant::now() + THINNING_PERIOD;
        }
    }
    {
        let roster = &mut *fleet.roster();
        roster.unsaved.records.extend(roster.nodes.keys().cloned());
    }
    save(&fleet).await;
    fleet.with_store(Store::checkpoint).await;
}

async fn save(fleet: &Fleet) {
    let (batch, waiters) = fleet.roster().take_batch();
    let (batch, written) = fleet
        .with_store(move |store| {
            let written = store.write(&batch).inspect_err(|_| store.checkpoint());
            (batch, written.map_err(|error| format!("cannot write fleet.sqlite: {error}")))
        })
        .await;

    let mut roster = fleet.roster();
    let error = written.clone().err();
    let has_news = error != roster.save_error || (error.is_none() && !batch.events.is_empty());
    match &error {
        _ if error == roster.save_error => {}
        Some(error) => tracing::error!("{error}; agents keep their events until this is mended"),
        None => tracing::info!("fleet.sqlite can be written again"),
    }
    match written {
        Ok(last_event_id) => roster.last_event_id = last_event_id,
        // The ledger is added so that the next try has something to write, and so to fail on.
        Err(_) => {
            roster.put_back(batch);
            roster.unsaved.ledger = true;
        }
    }
    roster.save_error.clone_from(&error);
    drop(roster);
    for waiter in waiters {
        let _ = waiter.send(error.clone().map_or(Ok(()), Err));
    }
    if has_news {
        fleet.0.news.send_replace(());
    }
}

/// Thins the next few nodes, and returns the last of them. After `None` it starts over.
async fn thin_after(fleet: &Fleet, last: Option<String>) -> Option<String> {
    let nodes: Vec<_> = match last {
        // The empty name stands for the aggregator's own events.
        None => vec![String::new()],
        Some(last) => {
            let roster = fleet.roster();
            let following = roster.nodes.range((Excluded(last), Unbounded));
            let share = roster.nodes.len().div_ceil(THINNING_ROUNDS);
            following.take(share).map(|(name, _)| name.clone()).collect()
        }
    };
    let last = nodes.last().cloned();
    if let Err(error) = fleet.with_store(move |store| store.thin(&nodes, event::now())).await {
        tracing::debug!("cannot thin the history: {error}");
    }
    last
}

impl Roster {
    fn judge_absences(&mut self, now: Instant) {
        let watched = self.nodes.iter().filter(|(_, node)| !node.record.removed);
        let overdue: Vec<_> = watched
            .filter_map(|(name, node)| {
                let overdue = node.presence.overdue(node.record.ephemeral, now)?;
                Some((name.clone(), overdue))
            })
            .collect();
        for (name, overdue) in overdue {
            let Some(node) = self.nodes.get_mut(&name) else { continue };
            let why = match (node.presence.state, &node.link) {
                (State::Left, _) => "it left and has not come back",
                (_, Some(_)) => "it was silent for three intervals",
                (_, None) => "its stream broke and it has not come back",
            };
            node.close_stream(Status::deadline_exceeded("this node was silent for too long"));
            match overdue {
                Overdue::Lost => self.set_presence(&name, Presence::lost(now), why),
                Overdue::Left => {
                    self.set_presence(&name, Presence::left(true, &self.settings, now), why)
                }
                Overdue::Expired => self.forget_node(&name),
            }
        }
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
