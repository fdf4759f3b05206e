//! One agent's stream, from its hello to its end.

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use nodewell_proto::fleet::{
    LARGEST_MESSAGE, MOST_CHECKS, MOST_EVENTS_IN_A_MESSAGE, check_node_name, pause_after,
};
use nodewell_proto::{
    Acknowledgements, AgentMessage, Hello, Patch, ServerMessage, Snapshot, SpooledEvent, Welcome,
};
use prost::Message;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tonic::Status;

use crate::authority::Certified;
use crate::budget::Budget;
use crate::enrolment::locked_out;
use crate::node::Node;
use crate::presence::Presence;
use crate::report::Report;
use crate::roster::Roster;
use crate::{Error, Event, Fleet, Happening, event};

const CONNECT_COST: Duration = Duration::from_secs(1);
const EVENT_COST: Duration = Duration::from_millis(100);
/// The network can hold messages back until the agent's ping fails, and then deliver them at once.
const MESSAGE_BURST: Duration = Duration::from_secs(30);
/// How old the saved snapshot may get while no grade changes.
const SNAPSHOT_PERIOD: Duration = Duration::from_mins(15);

pub type Replies = BoxStream<'static, Result<ServerMessage, Status>>;

/// A node's hold on its session.
pub struct Link {
    /// Shared with the session alone, and so tells one session from the next.
    ticket: Arc<()>,
    instance: u64,
    /// Until then, the agent is surely still there.
    fresh_until: Instant,
    orders: mpsc::UnboundedSender<Order>,
}

pub enum Order {
    SendAcknowledgements,
    Close(Status),
}

impl Link {
    pub fn order(&self, order: Order) {
        let _ = self.orders.send(order);
    }
}

struct Session {
    fleet: Fleet,
    name: String,
    /// `None` for the aggregator's own agent.
    certified: Option<Certified>,
    interval: Duration,
    ticket: Arc<()>,
    orders: mpsc::UnboundedReceiver<Order>,
    incoming: BoxStream<'static, Result<AgentMessage, Status>>,
    /// What the next patch applies to.
    report: Option<Arc<Report>>,
    budget: Budget,
    is_over: bool,
}

impl Fleet {
    /// Opens a stream for an agent in this process, which needs no key. It is refused with
    /// `ALREADY_EXISTS` if an agent with a key has the name.
    pub fn connect_local(
        &self,
        hello: &Hello,
        incoming: impl Stream<Item = AgentMessage> + Send + 'static,
    ) -> Result<Replies, Status> {
        check_node_name(&hello.node).map_err(Status::invalid_argument)?;
        let mut roster = self.roster();
        if !roster.nodes.contains_key(&hello.node) {
            roster.add_node(&hello.node);
        }
        drop(roster);
        self.connect(None, hello, incoming.map(Ok).boxed(), Arc::default())
    }

    /// The session runs while its replies are polled, and holds `ticket` for as long as it lasts.
    pub(crate) fn connect(
        &self,
        certified: Option<Certified>,
        hello: &Hello,
        incoming: BoxStream<'static, Result<AgentMessage, Status>>,
        ticket: Arc<()>,
    ) -> Result<Replies, Status> {
        let interval = Duration::from_millis(hello.interval_ms.clamp(1_000, 3_600_000));
        let (order, orders) = mpsc::unbounded_channel();
        let now = Instant::now();

        let mut roster = self.roster();
        let node = roster.nodes.get_mut(&hello.node);
        let node = node.ok_or_else(|| Status::unauthenticated("this node is not enrolled here"))?;
        may_connect(node, certified.as_ref(), hello, now)?;
        node.close_stream(Status::aborted("a newer stream from this node took over"));
        node.link = Some(Link {
            ticket: ticket.clone(),
            instance: hello.instance,
            fresh_until: now + interval * 3 / 2,
            orders: order,
        });
        node.record.ephemeral = hello.ephemeral;
        node.record.agent_version = event::clipped(&hello.agent_version);
        let last = node.report.as_ref().filter(|_| hello.wants_state);
        let last_snapshot = last.map(|report| report.encoded.clone()).unwrap_or_default();
        let welcome =
            ServerMessage { welcome: Some(Welcome { last_snapshot }), ..acknowledgements(node) };
        roster.unsaved.records.insert(hello.node.clone());
        drop(roster);

        let session = Session {
            fleet: self.clone(),
            name: hello.node.clone(),
            certified,
            interval,
            ticket,
            orders,
            incoming,
            report: None,
            budget: Budget::new(MESSAGE_BURST),
            is_over: false,
        };
        let replies = stream::unfold(Box::new(session), async |mut session| {
            Some((session.next_reply().await?, session))
        });
        Ok(stream::iter([Ok(welcome)]).chain(replies).boxed())
    }
}

fn may_connect(
    node: &mut Node,
    certified: Option<&Certified>,
    hello: &Hello,
    now: Instant,
) -> Result<(), Status> {
    let name = &hello.node;
    if node.record.removed {
        return Err(Status::permission_denied(locked_out(name)));
    }
    if node.record.key != certified.map(|certified| certified.key.fingerprint()) {
        let message = format!("another agent now reports {name}");
        let code = certified.map_or(tonic::Code::AlreadyExists, |_| tonic::Code::Unauthenticated);
        return Err(Status::new(code, message));
    }
    if node
        .link
        .as_ref()
        .is_some_and(|link| link.instance != hello.instance && now < link.fresh_until)
    {
        return Err(Status::already_exists(format!(
            "another agent is online as {name} with the same key; was its state directory copied?"
        )));
    }
    if !node.connect_budget.spend(CONNECT_COST, now) {
        return Err(Status::resource_exhausted("too many streams: at most one a second"));
    }
    Ok(())
}

fn acknowledgements(node: &Node) -> ServerMessage {
    let all = node.record.acknowledged.iter().map(|known| known.fault.clone()).collect();
    ServerMessage { acknowledgements: Some(Acknowledgements { all }), ..ServerMessage::default() }
}

impl Session {
    async fn next_reply(&mut self) -> Option<Result<ServerMessage, Status>> {
        while !self.is_over {
            let reply = tokio::select! {
                biased;
                Some(order) = self.orders.recv() => self.obey(order),
                message = self.incoming.next() => match message? {
                    // Boxed, so that thousands of idle sessions do not each hold room for it.
                    Ok(message) => Box::pin(self.take(message)).await,
                    Err(status) if status.code() == tonic::Code::OutOfRange => Err(self.refuse(too_large())),
                    Err(status) => Err(status),
                },
            };
            self.is_over |= reply.is_err();
            if !reply.as_ref().is_ok_and(|reply| *reply == ServerMessage::default()) {
                return Some(reply);
            }
        }
        None
    }

    fn obey(&self, order: Order) -> Result<ServerMessage, Status> {
        match order {
            Order::SendAcknowledgements => {
                Ok(acknowledgements(self.node(&mut self.fleet.roster())?))
            }
            Order::Close(status) => Err(status),
        }
    }

    async fn take(&mut self, message: AgentMessage) -> Result<ServerMessage, Status> {
        let size = message.encoded_len();
        let AgentMessage { events, snapshot, patch, goodbye, .. } = message;
        let encoded =
            self.admit(size, &events, snapshot, patch).map_err(|status| self.refuse(status))?;
        // Events go first, so that whoever sees a new grade also finds its event.
        let stored_through = self.store(&events).await;

        let snapshot = encoded.as_deref().map(Snapshot::decode).transpose().map_err(|error| {
            self.refuse(Status::invalid_argument(format!("cannot read the snapshot: {error}")))
        })?;
        let report =
            encoded.zip(snapshot.as_ref()).map(|(bytes, decoded)| Report::new(bytes, decoded));

        let fleet = self.fleet.clone();
        let mut roster = fleet.roster();
        roster.tallies.messages += 1;
        roster.tallies.message_bytes += size as u64;
        if let Some((report, snapshot)) = report.zip(snapshot.as_ref()) {
            self.show(&mut roster, Arc::new(report), snapshot, &events)?;
        }
        self.note_presence(&mut roster, goodbye)?;
        let lifetime = roster.settings.certificate_lifetime;
        drop(roster);

        self.is_over = goodbye;
        Ok(ServerMessage {
            stored_through,
            renewed: self.renew(lifetime),
            ..ServerMessage::default()
        })
    }

    /// Holds the message to the limits, and gives the new snapshot if it has one.
    fn admit(
        &mut self,
        size: usize,
        events: &[SpooledEvent],
        snapshot: Option<Vec<u8>>,
        patch: Option<Patch>,
    ) -> Result<Option<Vec<u8>>, Status> {
        let base = self.report.as_ref().map(|report| report.encoded.as_slice());
        let encoded = match patch {
            None => snapshot,
            Some(patch) => Some(base.and_then(|base| patch.apply(base)).ok_or_else(|| {
                Status::invalid_argument("the patch does not fit this stream's last snapshot")
            })?),
        };
        let work = size.max(encoded.as_ref().map_or(0, Vec::len));
        if work > LARGEST_MESSAGE {
            return Err(too_large());
        }
        if !self.budget.spend(pause_after(work), Instant::now()) {
            return Err(Status::resource_exhausted(
                "too many messages: at most 20 a second, and fewer if the snapshot is over 64 KiB",
            ));
        }
        let checks = encoded.as_deref().map_or(0, Snapshot::count_checks);
        if checks > MOST_CHECKS || events.len() > MOST_EVENTS_IN_A_MESSAGE {
            return Err(Status::resource_exhausted(format!(
                "too much: at most {MOST_CHECKS} checks and {MOST_EVENTS_IN_A_MESSAGE} events a message"
            )));
        }
        Ok(encoded)
    }

    /// Gives the last event's id once all are on disk. Until then the agent keeps sending them.
    async fn store(&mut self, events: &[SpooledEvent]) -> Option<u64> {
        let last = events.last()?.id;
        let fleet = self.fleet.clone();
        let record = move |roster: &mut Roster| {
            let is_failing = roster.save_error.is_some();
            let node =
                Self::node(&*self, roster).map_err(|status| Error::Conflict(status.to_string()))?;
            // Tries that are bound to fail cost the node nothing, or its backlog would be late.
            if is_failing
                || !node.event_budget.spend(EVENT_COST * events.len() as u32, Instant::now())
            {
                return Err(Error::Conflict("not now".into()));
            }
            let (now, mut since) = (event::now(), node.record.events_since);
            let mut dated = Vec::new();
            for spooled in events {
                let at = now.checked_sub(Duration::from_millis(spooled.age_ms));
                since = at.unwrap_or(since).max(since).min(now);
                dated.extend(
                    event_of(&self.name, spooled)
                        .map(|event| (Event { at: since, ..event }, spooled.id)),
                );
            }
            roster.edit_node(&self.name)?.record.events_since = since;
            dated.into_iter().for_each(|(event, id)| roster.record_from_agent(event, Some(id)));
            Ok(last)
        };
        fleet.commit(record).await.ok()
    }

    fn show(
        &mut self,
        roster: &mut Roster,
        report: Arc<Report>,
        snapshot: &Snapshot,
        events: &[SpooledEvent],
    ) -> Result<(), Status> {
        let now = Instant::now();
        let node = self.node(roster)?;
        let earlier = node.report.replace(report.clone());
        let must_save = earlier.as_ref().is_none_or(|earlier| earlier.essence != report.essence)
            || now >= node.snapshot_saved + SNAPSHOT_PERIOD;
        if must_save {
            node.snapshot_saved = now;
        }
        if let Some(bucket) = node.series.add(&snapshot.checks, now) {
            roster.unsaved.buckets.push((self.name.clone(), bucket));
            roster.unsaved.records.insert(self.name.clone());
        }
        if must_save {
            roster.unsaved.snapshots.insert(self.name.clone());
        }
        if earlier.is_none() && events.is_empty() {
            // An agent that told its faults to another aggregator has no events for them.
            for check in &report.problems {
                roster.record(Event::grade(&self.name, check, None));
            }
        }
        self.report = Some(report);
        Ok(())
    }

    fn note_presence(&self, roster: &mut Roster, goodbye: bool) -> Result<(), Status> {
        let now = Instant::now();
        let node = self.node(roster)?;
        node.record.last_seen = event::now();
        if let Some(link) = &mut node.link {
            link.fresh_until = now + self.interval * 3 / 2;
        }
        if goodbye {
            node.link = None;
            let left = Presence::left(node.record.ephemeral, &roster.settings, now);
            roster.set_presence(&self.name, left, "it said goodbye");
            roster.unsaved.snapshots.insert(self.name.clone());
        } else if self.report.is_some() {
            // Not before, or the grade from before its absence would pass for a current one.
            roster.set_presence(
                &self.name,
                Presence::heard(self.interval, now),
                "it reports again",
            );
        }
        Ok(())
    }

    /// The aggregator decides when, since only its clock counts.
    fn renew(&mut self, lifetime: Duration) -> Option<nodewell_proto::Credential> {
        let now = event::now();
        let due = self.certified.as_mut().filter(|old| old.expires < now + lifetime * 2 / 3)?;
        due.expires = now + lifetime;
        let issued = self.fleet.0.authority.issue(&self.name, &due.key, lifetime);
        issued.inspect_err(|error| tracing::error!("cannot renew {}: {error}", self.name)).ok()
    }

    /// The node, unless it was removed or has a newer session.
    fn node<'a>(&self, roster: &'a mut Roster) -> Result<&'a mut Node, Status> {
        let is_ours = |link: &Link| Arc::ptr_eq(&link.ticket, &self.ticket);
        let node = roster.nodes.get_mut(&self.name);
        node.filter(|node| node.link.as_ref().is_some_and(is_ours))
            .ok_or_else(|| Status::aborted("this stream was closed"))
    }

    fn refuse(&self, status: Status) -> Status {
        self.fleet.refuse(&self.name, status)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Ok(node) = self.node(&mut self.fleet.roster()) {
            node.link = None;
            // A stream that never brought a snapshot must not keep a node online.
            if self.report.is_some() {
                node.presence.stream_broke(Instant::now());
            }
        }
    }
}

fn too_large() -> Status {
    let mebibytes = LARGEST_MESSAGE >> 20;
    Status::resource_exhausted(format!("too large: at most {mebibytes} MiB a message or snapshot"))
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
