//! One agent's stream, from its hello to its end.

mod events;
pub mod limits;
mod opening;

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use nodewell_proto::{
    Acknowledgements, AgentMessage, Credential, ServerMessage, Snapshot, SpooledEvent,
};
use prost::Message;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tonic::Status;

use self::limits::too_large;
use crate::authority::Certified;
use crate::budget::Budget;
use crate::node::Node;
use crate::presence::Presence;
use crate::report::Report;
use crate::roster::Roster;
use crate::{Event, Fleet, event};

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
    /// Whether it was written to since it last spoke, to see if its host still knows of it.
    is_probed: bool,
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

    /// A host that lost power closed nothing. Once it is up again, any write makes it reset the
    /// connection, which frees the name for its new agent.
    fn probe(&mut self) {
        if !std::mem::replace(&mut self.is_probed, true) {
            self.order(Order::SendAcknowledgements);
        }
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

    async fn take(&mut self, mut message: AgentMessage) -> Result<ServerMessage, Status> {
        let size = message.encoded_len();
        let encoded = self.admit(&mut message).map_err(|status| self.refuse(status))?;
        let AgentMessage { events, goodbye, .. } = message;
        // Events go first, so that whoever sees a new grade also finds its event.
        let stored_through = self.store(&events).await;

        let snapshot = encoded.as_deref().map(Snapshot::read).transpose().map_err(|error| {
            self.refuse(Status::invalid_argument(format!("cannot read the snapshot: {error}")))
        })?;
        let report =
            encoded.zip(snapshot.as_ref()).map(|(bytes, decoded)| Report::new(&bytes, decoded));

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
        roster.retire_acknowledgements(&self.name, &snapshot.checks, now);
        self.report = Some(report);
        Ok(())
    }

    fn note_presence(&self, roster: &mut Roster, goodbye: bool) -> Result<(), Status> {
        let now = Instant::now();
        let node = self.node(roster)?;
        node.record.last_seen = event::now();
        if let Some(link) = &mut node.link {
            link.fresh_until = now + self.interval * 3 / 2;
            link.is_probed = false;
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
    fn renew(&mut self, lifetime: Duration) -> Option<Credential> {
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
