//! Declares a node lost, or forgets it, when its time is up.

use std::time::Duration;

use nodewell_base::liveness::Heartbeat;
use tokio::time::{Instant, sleep};
use tonic::Status;

use crate::model::presence::{Overdue, Presence, State};
use crate::state::handle::Fleet;
use crate::state::registry::Registry;

const TICK: Duration = Duration::from_millis(500);
/// A tick this late means that the process was stopped or starved, and heard nobody.
const STALL: Duration = Duration::from_secs(2);

pub async fn watch(fleet: Fleet, heartbeat: Heartbeat) {
    let (mut last_tick, mut awaited) = (Instant::now(), 0);
    while fleet.stop.run_until_cancelled(sleep(TICK)).await.is_some() {
        heartbeat.beat();
        let mut registry = fleet.registry();
        let now = Instant::now();
        if now - std::mem::replace(&mut last_tick, now) > STALL {
            registry.nodes.values_mut().for_each(|node| node.presence.extend_grace(now));
        }
        let still_awaited = registry.nodes.values().filter(|node| node.presence.is_awaited).count();
        if still_awaited < std::mem::replace(&mut awaited, still_awaited) {
            registry.nodes.values_mut().for_each(|node| node.presence.wait_for_the_rest(now));
        }
        registry.apply_deadlines(now);
    }
    heartbeat.retire();
}

impl Registry {
    fn apply_deadlines(&mut self, now: Instant) {
        let watched = self.nodes.iter().filter(|(_, node)| !node.record.removed);
        let overdue: Vec<_> = watched
            .filter_map(|(name, node)| {
                let overdue = node.presence.overdue(node.record.ephemeral, now)?;
                // An ephemeral node that was forgotten would come back from its repair undrained.
                let is_kept = overdue == Overdue::Expired && node.record.drain.is_some();
                (!is_kept).then(|| (name.clone(), overdue))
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
