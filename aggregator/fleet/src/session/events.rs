//! An agent's events: dated by the aggregator's clock, and confirmed once they are on disk.

use std::time::Duration;

use nodewell_proto::SpooledEvent;
use tokio::time::Instant;

use super::Session;
use super::limits::EVENT_COST;
use crate::roster::Roster;
use crate::{Error, Event, Happening, event};

impl Session {
    /// Gives the last event's id once all are on disk. Until then the agent keeps sending them.
    pub(super) async fn store(&mut self, events: &[SpooledEvent]) -> Option<u64> {
        let last = events.last()?.id;
        let fleet = self.fleet.clone();
        let not_now = || Error::Conflict("the events must wait".into());
        let stored =
            fleet.commit(move |roster| self.record(roster, events).ok_or_else(not_now)).await;
        stored.ok().map(|()| last)
    }

    fn record(&self, roster: &mut Roster, events: &[SpooledEvent]) -> Option<()> {
        // Tries that are bound to fail cost the node nothing, or its backlog would be late.
        if roster.save_error.is_some() {
            return None;
        }
        let node = self.node(roster).ok()?;
        if !node.event_budget.spend(EVENT_COST * events.len() as u32, Instant::now()) {
            return None;
        }
        // Whatever ages the agent gives, times stay in order and never lie ahead.
        let (now, mut at) = (event::now(), node.record.events_since);
        for spooled in events {
            let claimed = now.checked_sub(Duration::from_millis(spooled.age_ms));
            at = claimed.unwrap_or(at).max(at).min(now);
            if let Some(event) = event_of(&self.name, spooled) {
                roster.record_from_agent(Event { at, ..event }, Some(spooled.id));
            }
        }
        roster.edit_node(&self.name).ok()?.record.events_since = at;
        Some(())
    }
}

/// `None` for a kind that only a newer agent knows.
fn event_of(node: &str, spooled: &SpooledEvent) -> Option<Event> {
    if let Some(gap) = spooled.gap {
        let summary = match gap.dropped {
            0 => "the agent's spool was damaged, and events may be missing".into(),
            dropped => format!("the agent's spool was full, and {dropped} events were dropped"),
        };
        let dropped = Some(gap.dropped).filter(|&dropped| dropped > 0);
        return Some(Event::new(Some(node), Happening::Gap { dropped }, &summary));
    }
    let change = spooled.change.as_ref()?;
    let check = change.check.as_ref()?;
    Some(if change.gone {
        Event::gone(node, check, "no longer checked")
    } else {
        Event::grade(node, check, change.previous.map(|_| change.previous()))
    })
}
