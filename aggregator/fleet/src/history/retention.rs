//! Deletes old events and downsamples old series, a few nodes at a time.

use std::ops::Bound::{Excluded, Unbounded};
use std::time::Duration;

use tokio::time::sleep;

use crate::state::handle::Fleet;

const PERIOD: Duration = Duration::from_secs(5);
/// At one round each `PERIOD`, each node's turn comes every 15 minutes.
const ROUNDS: usize = 180;

pub async fn keep_applying(fleet: Fleet) {
    let mut last = None;
    for round in (0..ROUNDS).cycle() {
        let (nodes, aged_to) = {
            let mut registry = fleet.registry();
            let nodes: Vec<_> = match last {
                // The empty name stands for the aggregator's own events.
                None => vec![String::new()],
                Some(last) => {
                    let following = registry.nodes.range((Excluded(last), Unbounded));
                    let share = registry.nodes.len().div_ceil(ROUNDS);
                    following.take(share).map(|(name, _)| name.clone()).collect()
                }
            };
            registry.unsaved.clock |= round == 0;
            (nodes, registry.clock.now())
        };
        last = nodes.last().cloned();
        let applied = fleet.with_store(move |store| store.apply_retention(&nodes, aged_to)).await;
        if let Err(error) = applied {
            tracing::debug!(%error, "cannot apply the history's retention");
        }
        sleep(PERIOD).await;
    }
}
