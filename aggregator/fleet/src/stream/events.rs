//! An agent's events, dated by the aggregator's clock.

use std::time::Duration;

use nodewell_proto::SpooledEvent;
use tokio::time::Instant;

use super::limits::EVENT_COST;
use crate::model::event::{Event, EventKind};
use crate::model::input::now;
use crate::state::registry::Registry;

/// `None` if the events must wait in the agent's spool.
pub fn record(registry: &mut Registry, name: &str, events: &[SpooledEvent]) -> Option<()> {
    // A try that is bound to fail must not use up the rate limit, which would delay the backlog.
    if registry.save_error.is_some() {
        return None;
    }
    let node = registry.nodes.get_mut(name)?;
    if !node.event_limiter.spend(EVENT_COST * events.len() as u32, Instant::now()) {
        return None;
    }
    // Whatever ages the agent gives, times stay in order and never lie ahead.
    let (now, mut at) = (now(), node.record.events_since);
    for spooled in events {
        let claimed = now.checked_sub(Duration::from_millis(spooled.age_ms));
        at = claimed.unwrap_or(at).max(at).min(now);
        if let Some(event) = event_of(name, spooled) {
            registry.record_from_agent(Event { at, ..event }, Some(spooled.id));
        }
    }
    registry.edit_node(name).ok()?.record.events_since = at;
    Some(())
}

/// `None` for a kind that only a newer agent knows.
fn event_of(node: &str, spooled: &SpooledEvent) -> Option<Event> {
    if let Some(gap) = spooled.gap {
        let summary = match gap.dropped {
            0 => "the agent's spool was damaged, and events may be missing".into(),
            dropped => format!("the agent's spool was full, and {dropped} events were dropped"),
        };
        let dropped = Some(gap.dropped).filter(|&dropped| dropped > 0);
        return Some(Event::new(Some(node), EventKind::Gap { dropped }, &summary));
    }
    let change = spooled.change.as_ref()?;
    let check = change.check.as_ref()?;
    Some(if change.gone {
        Event::gone(node, check, "no longer checked")
    } else {
        Event::grade(node, check, change.previous.map(|_| change.previous()))
    })
}
