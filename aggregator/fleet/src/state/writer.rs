//! The one task that saves changes.

use std::time::Duration;

use nodewell_base::alarm::AlarmKind;
use nodewell_base::liveness::Heartbeat;
use tokio::time::sleep;

use super::handle::Fleet;
use crate::store::Store;

const PERIOD: Duration = Duration::from_millis(500);

/// Runs until the fleet stops, and then saves once more.
pub async fn keep_saving(fleet: Fleet, heartbeat: Heartbeat) {
    loop {
        tokio::select! {
            () = fleet.stop.cancelled() => break,
            () = fleet.save_now.notified() => {}
            () = sleep(PERIOD) => {}
        }
        save(&fleet).await;
        heartbeat.beat();
    }
    {
        let registry = &mut *fleet.registry();
        registry.unsaved.records.extend(registry.nodes.keys().cloned());
        registry.unsaved.clock = true;
    }
    save(&fleet).await;
    fleet.with_store(Store::checkpoint).await;
    heartbeat.retire();
}

async fn save(fleet: &Fleet) {
    let (batch, waiters) = {
        let mut registry = fleet.registry();
        registry.record_alarms(fleet.alarms.list());
        registry.take_batch()
    };
    let (batch, written) = fleet
        .with_store(move |store| {
            let written = store.write(&batch).inspect_err(|_| store.checkpoint());
            (batch, written.map_err(|error| format!("cannot write fleet.sqlite: {error}")))
        })
        .await;

    let mut registry = fleet.registry();
    let error = written.clone().err();
    let has_news = error != registry.save_error || (error.is_none() && !batch.events.is_empty());
    match written {
        Ok(last_event_id) => registry.last_event_id = last_event_id,
        // The ledger is added so that the next try has something to write, and so to fail on.
        Err(_) => {
            registry.put_back(batch);
            registry.unsaved.ledger = true;
        }
    }
    registry.save_error.clone_from(&error);
    drop(registry);
    let message =
        error.as_ref().map(|it| format!("{it}; agents keep their events until it is mended"));
    fleet.alarms.set(AlarmKind::FleetDatabase, message);
    for waiter in waiters {
        let _ = waiter.send(error.clone().map_or(Ok(()), Err));
    }
    if has_news {
        fleet.news.send_replace(());
    }
}
