//! All that is true of the fleet now, and which parts of it are not yet on disk.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::budget::Budget;
use crate::node::{Node, Record, no_such_node};
use crate::presence::Presence;
use crate::report::Report;
use crate::series::Bucket;
use crate::store::{Batch, Loaded, NewEvent};
use crate::tokens::Token;
use crate::{Alarm, Event, Fleet, Happening, Result, Settings, Silence, State, event};

/// The aggregator's own events that may wait for a full disk. The oldest go first.
const MOST_UNSAVED_EVENTS: usize = 50_000;

pub struct Roster {
    pub settings: Settings,
    pub nodes: BTreeMap<String, Node>,
    pub ledger: Ledger,
    pub unsaved: Unsaved,
    pub last_event_id: i64,
    /// Why the last save failed, if it did.
    pub save_error: Option<String>,
    pub tallies: Tallies,
    pub log_budget: Budget,
}

/// The small lists that belong to no node. Stored as JSON, so fields are only ever added.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    pub tokens: Vec<Token>,
    pub silences: Vec<Silence>,
    pub alarms: Vec<Alarm>,
    /// For each webhook, the id of the last event that it was sent.
    pub delivered: BTreeMap<String, i64>,
}

/// Counts since the start.
#[derive(Clone, Copy, Default)]
pub struct Tallies {
    pub messages: u64,
    pub message_bytes: u64,
    pub refusals: u64,
    pub webhook_failures: u64,
}

pub type Waiter = oneshot::Sender<Result<(), String>>;

#[derive(Default)]
pub struct Unsaved {
    pub forgotten: BTreeSet<String>,
    pub records: BTreeSet<String>,
    pub snapshots: BTreeSet<String>,
    pub buckets: Vec<(String, Bucket)>,
    pub ledger: bool,
    events: Vec<NewEvent>,
    waiters: Vec<Waiter>,
}

impl Unsaved {
    /// Hears how the save of all that is unsaved now went.
    pub fn waiter(&mut self) -> oneshot::Receiver<Result<(), String>> {
        let (waiter, heard) = oneshot::channel();
        self.waiters.push(waiter);
        heard
    }
}

impl Roster {
    pub fn restore(loaded: Loaded, settings: Settings) -> Self {
        let restore = |(name, record, report): (String, Record, Option<Report>)| {
            let absent = event::now().duration_since(record.last_seen).try_into();
            let (absent, now) = (absent.unwrap_or_default(), Instant::now());
            let presence =
                Presence::restored(record.state, absent, record.ephemeral, &settings, now);
            (name, Node { report: report.map(Arc::new), ..Node::new(record, presence) })
        };
        Self {
            nodes: loaded.nodes.into_iter().map(restore).collect(),
            settings,
            ledger: loaded.ledger,
            unsaved: Unsaved::default(),
            last_event_id: loaded.last_event_id,
            save_error: None,
            tallies: Tallies::default(),
            log_budget: Budget::new(Duration::from_secs(20)),
        }
    }

    pub fn node(&self, name: &str) -> Result<&Node> {
        self.nodes.get(name).ok_or_else(|| no_such_node(name))
    }

    /// For a change to the node's record, which will then be saved.
    pub fn edit_node(&mut self, name: &str) -> Result<&mut Node> {
        let node = self.nodes.get_mut(name).ok_or_else(|| no_such_node(name))?;
        self.unsaved.records.insert(name.to_owned());
        Ok(node)
    }

    pub fn edit_ledger(&mut self) -> &mut Ledger {
        self.unsaved.ledger = true;
        &mut self.ledger
    }

    pub fn add_node(&mut self, name: &str) {
        let record = Record { last_seen: event::now(), ..Record::default() };
        let record = Record { events_since: record.last_seen, ..record };
        self.nodes.insert(name.to_owned(), Node::new(record, Presence::enrolled(Instant::now())));
        self.unsaved.records.insert(name.to_owned());
    }

    /// Drops the node and its history.
    pub fn forget_node(&mut self, name: &str) {
        if let Some(mut node) = self.nodes.remove(name) {
            node.close_stream(tonic::Status::unauthenticated("this node was forgotten"));
        }
        self.unsaved.events.retain(|new| new.event.node.as_deref() != Some(name));
        self.unsaved.buckets.retain(|(node, _)| node != name);
        self.unsaved.forgotten.insert(name.to_owned());
    }

    /// Records an event if this changes the node's state.
    pub fn set_presence(&mut self, name: &str, presence: Presence, why: &str) {
        let Some(node) = self.nodes.get_mut(name) else { return };
        let (from, to) = (std::mem::replace(&mut node.presence, presence).state, presence.state);
        if from == to {
            return;
        }
        tracing::info!("node {name} went from {} to {}: {why}", from.name(), to.name());
        self.unsaved.records.insert(name.to_owned());
        let mut event = Event::new(Some(name), Happening::State { from, to }, why);
        if to == State::Lost {
            event.advice = crate::alerts::LOST_ADVICE.to_owned();
        }
        self.record(event);
    }

    pub fn record(&mut self, event: Event) {
        self.record_from_agent(event, None);
    }

    /// `origin` is the agent's id for the event, by which a second copy is known.
    pub fn record_from_agent(&mut self, mut event: Event, origin: Option<u64>) {
        event.silenced = event.is_alert() && self.is_silenced(&event);
        self.unsaved.events.push(NewEvent { event, origin });
    }

    /// Takes all that is unsaved, with those who wait for it.
    pub fn take_batch(&mut self) -> (Batch, Vec<Waiter>) {
        let unsaved = std::mem::take(&mut self.unsaved);
        let record = |name: String| {
            let node = self.nodes.get(&name)?;
            Some((name, Record { state: node.presence.state, ..node.record.clone() }))
        };
        let report = |name: String| self.nodes.get(&name)?.report.clone().map(|last| (name, last));
        let batch = Batch {
            forgotten: unsaved.forgotten.into_iter().collect(),
            records: unsaved.records.into_iter().filter_map(record).collect(),
            snapshots: unsaved.snapshots.into_iter().filter_map(report).collect(),
            events: unsaved.events,
            buckets: unsaved.buckets,
            ledger: unsaved.ledger.then(|| self.ledger.clone()),
        };
        (batch, unsaved.waiters)
    }

    /// Keeps a failed batch for the next try. Agents hold their own events until they are confirmed,
    /// and series can do without a minute.
    pub fn put_back(&mut self, batch: Batch) {
        let unsaved = &mut self.unsaved;
        unsaved.forgotten.extend(batch.forgotten);
        unsaved.records.extend(batch.records.into_iter().map(|(name, _)| name));
        unsaved.snapshots.extend(batch.snapshots.into_iter().map(|(name, _)| name));
        unsaved.ledger |= batch.ledger.is_some();
        let mut events = batch.events;
        events.retain(|new| new.origin.is_none());
        events.drain(..events.len().saturating_sub(MOST_UNSAVED_EVENTS));
        unsaved.events.splice(..0, events);
    }
}

impl Fleet {
    pub fn tallies(&self) -> Tallies {
        self.roster().tallies
    }
}
