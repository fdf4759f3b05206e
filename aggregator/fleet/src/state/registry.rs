//! All that is true of the fleet now, and which parts of it are not yet on disk.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use nodewell_base::alarm::{Alarm, AlarmKind};
use nodewell_base::clock::RetentionClock;
use nodewell_proto::Check;
use tokio::sync::oneshot;
use tokio::time::Instant;
use tonic::Status;

use crate::error::Result;
use crate::model::event::{Event, EventKind, lost_advice};
use crate::model::group::{Group, Membership, PolicyState};
use crate::model::input::now;
use crate::model::ledger::Ledger;
use crate::model::node::{Node, Record, no_such_node};
use crate::model::presence::{Presence, State};
use crate::model::proof::{ProofCause, ProofRecord};
use crate::model::report::Report;
use crate::model::series::{Accumulator, Bucket};
use crate::rate_limiter::RateLimiter;
use crate::settings::Settings;
use crate::store::{Batch, Loaded, NewEvent, StayUpdate};

/// The aggregator's own events that may wait for a full disk. The oldest go first.
const MAX_UNSAVED_EVENTS: usize = 50_000;
/// Each update holds a snapshot or two, so their number is limited.
const MAX_UNSAVED_STAY_UPDATES: usize = 5_000;

pub struct Registry {
    pub settings: Settings,
    pub groups: Vec<Group>,
    pub nodes: BTreeMap<String, Node>,
    pub ledger: Ledger,
    /// History ages by this, and not by the wall clock.
    pub clock: RetentionClock,
    pub unsaved: Unsaved,
    pub last_event_id: i64,
    /// Why the last save failed, if it did.
    pub save_error: Option<String>,
    pub counters: Counters,
    pub log_limiter: RateLimiter,
}

/// Counts since the start.
#[derive(Clone, Copy, Default)]
pub struct Counters {
    pub messages: u64,
    pub message_bytes: u64,
    pub refusals: u64,
    pub webhook_failures: u64,
    /// Changes to drains and proofs. A cache of those compares this to see that it is stale.
    pub schedulability_changes: u64,
}

pub type Waiter = oneshot::Sender<Result<(), String>>;

#[derive(Default)]
pub struct Unsaved {
    pub forgotten: BTreeSet<String>,
    pub records: BTreeSet<String>,
    pub snapshots: BTreeSet<String>,
    pub buckets: Vec<(String, Bucket)>,
    pub stay_updates: Vec<StayUpdate>,
    last_minutes: Vec<(String, Accumulator, Arc<Report>)>,
    last_stay_updates: Vec<StayUpdate>,
    pub ledger: bool,
    pub clock: bool,
    events: Vec<NewEvent>,
    waiters: Vec<Waiter>,
}

impl Unsaved {
    /// Gives a channel for the result of the next save.
    pub fn waiter(&mut self) -> oneshot::Receiver<Result<(), String>> {
        let (waiter, heard) = oneshot::channel();
        self.waiters.push(waiter);
        heard
    }
}

impl Registry {
    pub fn restore(loaded: Loaded, settings: Settings) -> Self {
        let restore = |(name, record, report): (String, Record, Option<Report>)| {
            let absent = Timestamp::now().duration_since(record.last_seen).try_into();
            let (absent, now) = (absent.unwrap_or_default(), Instant::now());
            let presence =
                Presence::restored(record.state, absent, record.ephemeral, &settings, now);
            (name, Node { report: report.map(Arc::new), ..Node::new(record, presence) })
        };
        // The first release stored no clock. The last time that it heard a node is the best guess.
        let clock = loaded.clock.unwrap_or_else(|| {
            let last_seen = loaded.nodes.iter().map(|(_, record, _)| record.last_seen).max();
            RetentionClock::starting_at(last_seen.unwrap_or_else(now))
        });
        let nodes: BTreeMap<_, _> = loaded.nodes.into_iter().map(restore).collect();
        // The first release stored no parts either, and a lost node will not report them.
        let without_stays = nodes.iter().filter(|_| !loaded.has_parts);
        let stay_updates =
            without_stays.filter_map(|(name, node)| last_stay_update(name, node)).collect();
        Self {
            clock,
            nodes,
            settings,
            groups: Vec::new(),
            ledger: loaded.ledger,
            unsaved: Unsaved { stay_updates, ..Unsaved::default() },
            last_event_id: loaded.last_event_id,
            save_error: None,
            counters: Counters::default(),
            log_limiter: RateLimiter::new(Duration::from_secs(20)),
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
        let record = Record { last_seen: now(), ..Record::default() };
        let record = Record { events_since: record.last_seen, ..record };
        let node = Node::new(record, Presence::enrolled(Instant::now()));
        self.nodes.insert(
            name.to_owned(),
            Node { membership: Membership::of(name, &self.groups), ..node },
        );
        self.unsaved.records.insert(name.to_owned());
    }

    /// Drops the node, its drain and its history. Its parts keep theirs.
    pub fn forget_node(&mut self, name: &str) {
        let Unsaved { stay_updates, last_stay_updates, .. } = &mut self.unsaved;
        last_stay_updates.extend(stay_updates.extract_if(.., |update| update.node == name));
        if let Some(mut node) = self.nodes.remove(name) {
            node.close_stream(Status::unauthenticated("this node was forgotten"));
            last_stay_updates.extend(last_stay_update(name, &node));
            if node.record.drain.is_some() {
                self.edit_ledger().silences.retain(|silence| !silence.is_drain_of(name));
            }
        }
        self.unsaved.last_minutes.retain(|(node, ..)| node != name);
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
        tracing::info!("node {name} went from {from} to {to}: {why}");
        self.unsaved.records.insert(name.to_owned());
        let mut event = Event::new(Some(name), EventKind::State { from, to }, why);
        if to == State::Lost {
            event.advice = lost_advice(name, node.awaits_approval());
        }
        // The last snapshot may be the only evidence of why the node went away, so it is saved.
        if let Some(report) = node.report.clone().filter(|_| from == State::Online) {
            self.unsaved.snapshots.insert(name.to_owned());
            self.unsaved.stay_updates.extend(last_stay_update(name, node));
            if !node.series.is_empty() {
                self.unsaved.last_minutes.push((
                    name.to_owned(),
                    std::mem::take(&mut node.series),
                    report,
                ));
            }
        }
        self.record(event);
    }

    /// If a group of the node names a proof, the node takes no work until it has passed that.
    pub fn require_proof(&mut self, name: &str, cause: ProofCause) {
        if self.nodes.get(name).is_some_and(|node| node.membership.proof.is_some()) {
            self.edit_proof(name, "", |proof| proof.owe(cause, now()));
        }
    }

    /// Records an event if the proof's check changes. `why_over` is the summary if the check ends.
    pub fn edit_proof(
        &mut self,
        name: &str,
        why_over: &str,
        change: impl FnOnce(&mut ProofRecord),
    ) {
        let Ok(node) = self.edit_node(name) else { return };
        let old = node.record.proof.problem.clone();
        change(&mut node.record.proof);
        let event = match (&old, &node.record.proof.problem) {
            (Some(old), None) => Some(Event::gone(name, old, why_over)),
            (old, Some(new)) if old.as_ref().is_none_or(|old| old.grade != new.grade) => {
                Some(Event::grade(name, new, old.as_ref().map(Check::grade)))
            }
            _ => None,
        };
        self.counters.schedulability_changes += 1;
        event.into_iter().for_each(|event| self.record(event));
    }

    /// Logs a warning and records an event if the node's agent cannot take its groups' files.
    pub fn warn_if_too_old(&mut self, name: &str) {
        let policy = self.nodes.get(name).map(Node::policy).unwrap_or_default();
        if let (PolicyState::Unsupported, Some(problem)) = (policy.state, &policy.problem) {
            tracing::warn!("node {name} keeps {}: {problem}", policy.in_words());
            self.record(Event::note(name, problem));
        }
    }

    pub fn record(&mut self, event: Event) {
        self.record_from_agent(event, None);
    }

    /// `origin` is the agent's id for the event, by which a second copy is known.
    pub fn record_from_agent(&mut self, mut event: Event, origin: Option<u64>) {
        event.silenced = event.is_alert() && self.ledger.silences.iter().any(|it| it.hides(&event));
        if let Some(node) =
            event.node.as_ref().filter(|_| event.is_alert()).and_then(|it| self.nodes.get(it))
        {
            (event.groups, event.labels) =
                (node.membership.groups.clone(), node.membership.labels.clone());
        }
        self.unsaved.events.push(NewEvent { event, origin });
    }

    /// Records an event for each alarm that has begun or ended since the last call.
    pub fn record_alarms(&mut self, mut raised: Vec<Alarm>) {
        // The database's own alarm cannot be stored, so webhooks are told of it without an event.
        raised.retain(|alarm| alarm.id.kind != AlarmKind::FleetDatabase);
        let missing_from = |list: &[Alarm], from: &[Alarm], firing| {
            let ids: BTreeSet<_> = from.iter().map(|alarm| &alarm.id).collect();
            let missing = list.iter().filter(|alarm| !ids.contains(&alarm.id));
            missing.map(|alarm| Event::alarm(&alarm.id, firing, &alarm.message)).collect::<Vec<_>>()
        };
        let recorded = std::mem::replace(&mut self.ledger.alarms, raised);
        let ended = missing_from(&recorded, &self.ledger.alarms, false);
        let begun = missing_from(&self.ledger.alarms, &recorded, true);
        for event in ended.into_iter().chain(begun) {
            self.unsaved.ledger = true;
            self.record(event);
        }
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
            last_minutes: unsaved.last_minutes,
            stay_updates: unsaved.stay_updates,
            last_stay_updates: unsaved.last_stay_updates,
            ledger: unsaved.ledger.then(|| self.ledger.clone()),
            clock: unsaved.clock.then(|| self.clock.clone()),
        };
        (batch, unsaved.waiters)
    }

    /// Keeps a failed batch for the next try. Agents hold their own events until they are
    /// confirmed, and series can do without a minute.
    pub fn put_back(&mut self, batch: Batch) {
        let unsaved = &mut self.unsaved;
        unsaved.forgotten.extend(batch.forgotten);
        unsaved.records.extend(batch.records.into_iter().map(|(name, _)| name));
        unsaved.snapshots.extend(batch.snapshots.into_iter().map(|(name, _)| name));
        unsaved.ledger |= batch.ledger.is_some();
        unsaved.clock |= batch.clock.is_some();
        let mut events = batch.events;
        events.retain(|new| new.origin.is_none());
        events.drain(..events.len().saturating_sub(MAX_UNSAVED_EVENTS));
        unsaved.events.splice(..0, events);
        for (failed, queue) in [
            (batch.stay_updates, &mut unsaved.stay_updates),
            (batch.last_stay_updates, &mut unsaved.last_stay_updates),
        ] {
            queue.splice(..0, failed);
            queue.drain(..queue.len().saturating_sub(MAX_UNSAVED_STAY_UPDATES));
        }
    }
}

fn last_stay_update(name: &str, node: &Node) -> Option<StayUpdate> {
    Some(StayUpdate {
        node: name.to_owned(),
        at: node.record.last_seen,
        report: node.report.clone()?,
        earlier: None,
    })
}
