//! One agent's stream, from its hello to its end.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use nodewell_proto::{
    Acknowledgements, AgentMessage, Credential, GroupFiles, ServerMessage, Snapshot, SpooledEvent,
};
use prost::Message;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tonic::Status;

use super::events;
use super::limits::{self, too_large};
use crate::authority::Certified;
use crate::error::Error;
use crate::model::event::Event;
use crate::model::input;
use crate::model::node::{Command, Link, Node};
use crate::model::part_observation::PartObservation;
use crate::model::presence::Presence;
use crate::model::report::Report;
use crate::rate_limiter::RateLimiter;
use crate::state::handle::Fleet;
use crate::state::registry::Registry;
use crate::store::StayUpdate;

/// How old the saved snapshot may get while no grade changes.
const SNAPSHOT_PERIOD: Duration = Duration::from_mins(15);

pub type Replies = BoxStream<'static, Result<ServerMessage, Status>>;

pub struct Session {
    pub fleet: Fleet,
    pub name: String,
    /// `None` for the aggregator's own agent.
    pub certified: Option<Certified>,
    pub interval: Duration,
    pub ticket: Arc<()>,
    pub commands: mpsc::UnboundedReceiver<Command>,
    pub incoming: BoxStream<'static, Result<AgentMessage, Status>>,
    /// What the next patch applies to.
    pub report: Option<Arc<Report>>,
    pub limiter: RateLimiter,
    pub is_over: bool,
}

pub fn acknowledgements(node: &Node) -> ServerMessage {
    let all = node.record.acknowledged.iter().map(|known| known.fault.clone()).collect();
    ServerMessage { acknowledgements: Some(Acknowledgements { all }), ..ServerMessage::default() }
}

pub fn group_files(node: &Node) -> Option<GroupFiles> {
    node.record.takes_group_files.then(|| node.membership.files())
}

impl Session {
    pub async fn next_reply(&mut self) -> Option<Result<ServerMessage, Status>> {
        while !self.is_over {
            let reply = tokio::select! {
                biased;
                Some(command) = self.commands.recv() => self.handle(command),
                message = self.incoming.next() => match message? {
                    // Boxed, so that thousands of idle sessions do not each hold room for it.
                    Ok(message) => Box::pin(self.take(message)).await,
                    Err(status) if status.code() == tonic::Code::OutOfRange => {
                        Err(self.refuse(too_large()))
                    }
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

    fn handle(&self, command: Command) -> Result<ServerMessage, Status> {
        match command {
            Command::SendAcknowledgements => {
                Ok(acknowledgements(self.node(&mut self.fleet.registry())?))
            }
            Command::SendGroupFiles => {
                let group_files = group_files(self.node(&mut self.fleet.registry())?);
                Ok(ServerMessage { group_files, ..ServerMessage::default() })
            }
            Command::RequestSample(at) => {
                let sample_request = Some(at.as_microsecond());
                Ok(ServerMessage { sample_request, ..ServerMessage::default() })
            }
            Command::Close(status) => Err(status),
        }
    }

    async fn take(&mut self, mut message: AgentMessage) -> Result<ServerMessage, Status> {
        let size = message.encoded_len();
        let encoded = limits::admit(&mut message, self.report.as_deref(), &mut self.limiter)
            .map_err(|status| self.refuse(status))?;
        let AgentMessage { events, goodbye, .. } = message;
        // Events go first, so that whoever sees a new grade also finds its event.
        let stored_through = self.store(&events).await;

        let snapshot = encoded.as_deref().map(Snapshot::read).transpose().map_err(|error| {
            self.refuse(Status::invalid_argument(format!("cannot read the snapshot: {error}")))
        })?;
        let parts = snapshot.as_ref().map(PartObservation::all).unwrap_or_default();
        let report = encoded
            .zip(snapshot.as_ref())
            .map(|(bytes, decoded)| Report::new(&bytes, decoded, &parts));

        let fleet = self.fleet.clone();
        let mut registry = fleet.registry();
        registry.counters.messages += 1;
        registry.counters.message_bytes += size as u64;
        if let Some((report, snapshot)) = report.zip(snapshot.as_ref()) {
            self.show(&mut registry, Arc::new(report), (snapshot, &parts), &events)?;
        }
        self.note_presence(&mut registry, goodbye)?;
        let lifetime = registry.settings.certificate_lifetime;
        drop(registry);

        self.is_over = goodbye;
        Ok(ServerMessage {
            stored_through,
            renewed: self.renew(lifetime),
            ..ServerMessage::default()
        })
    }

    /// Gives the last event's id once all are on disk. Until then the agent keeps sending them.
    async fn store(&mut self, spooled: &[SpooledEvent]) -> Option<u64> {
        let last = spooled.last()?.id;
        let fleet = self.fleet.clone();
        let record = move |registry: &mut Registry| {
            let is_ours = self.node(registry).is_ok();
            is_ours
                .then(|| events::record(registry, &self.name, spooled))
                .flatten()
                .ok_or_else(|| Error::Conflict("the events must wait".into()))
        };
        fleet.commit(record).await.ok().map(|()| last)
    }

    fn show(
        &mut self,
        registry: &mut Registry,
        report: Arc<Report>,
        (snapshot, parts): (&Snapshot, &[PartObservation]),
        events: &[SpooledEvent],
    ) -> Result<(), Status> {
        let now = Instant::now();
        let node = self.node(registry)?;
        let earlier = node.report.replace(report.clone());
        let must_save = earlier.as_ref().is_none_or(|earlier| earlier.digest != report.digest)
            || now >= node.snapshot_saved + SNAPSHOT_PERIOD;
        if must_save {
            node.snapshot_saved = now;
        }
        let has_new_policy =
            earlier.as_ref().is_some_and(|earlier| earlier.policy != report.policy);
        let policy = (has_new_policy || (earlier.is_none() && !report.policy.refusal.is_empty()))
            .then(|| node.policy());
        let unlike = earlier.clone().filter(|earlier| earlier.parts_digest != report.parts_digest);
        let update = (must_save || self.report.is_none()).then(|| StayUpdate {
            node: self.name.clone(),
            at: input::now(),
            report: report.clone(),
            earlier: unlike.map(|earlier| (node.record.last_seen, earlier)),
        });
        let before = || earlier.as_ref().map(|earlier| earlier.decode()).unwrap_or_default();
        if let Some(bucket) = node.series.add(&snapshot.checks, parts, before, now) {
            registry.unsaved.buckets.push((self.name.clone(), bucket));
            registry.unsaved.records.insert(self.name.clone());
        }
        if must_save {
            registry.unsaved.snapshots.insert(self.name.clone());
        }
        registry
            .unsaved
            .stay_updates
            .extend(update.filter(|it| !parts.is_empty() || it.earlier.is_some()));
        if let Some(policy) = policy {
            let problem = policy.problem.as_ref().map(|it| format!("; {it}")).unwrap_or_default();
            registry.record(Event::note(
                &self.name,
                &format!("graded by {}{problem}", policy.in_words()),
            ));
        }
        if earlier.is_none() && events.is_empty() {
            // An agent that reported its faults to another aggregator has no events for them.
            for check in &report.problems {
                registry.record(Event::grade(&self.name, check, None));
            }
        }
        registry.retire_acknowledgements(&self.name, &snapshot.checks, now);
        self.report = Some(report);
        Ok(())
    }

    fn note_presence(&self, registry: &mut Registry, goodbye: bool) -> Result<(), Status> {
        let now = Instant::now();
        let node = self.node(registry)?;
        node.record.last_seen = input::now();
        if let Some(link) = &mut node.link {
            link.fresh_until = now + self.interval * 3 / 2;
            link.is_probed = false;
        }
        if goodbye {
            node.link = None;
            let left = Presence::left(node.record.ephemeral, &registry.settings, now);
            registry.set_presence(&self.name, left, "it said goodbye");
            registry.unsaved.snapshots.insert(self.name.clone());
        } else if self.report.is_some() {
            // This waits for a snapshot, or the grade from before the absence would look current.
            registry.set_presence(
                &self.name,
                Presence::heard(self.interval, now),
                "it reports again",
            );
        }
        Ok(())
    }

    /// The aggregator decides when to renew, since only its clock counts.
    fn renew(&mut self, lifetime: Duration) -> Option<Credential> {
        let now = input::now();
        let due = self.certified.as_mut().filter(|old| old.expires < now + lifetime * 2 / 3)?;
        due.expires = now + lifetime;
        let issued = self.fleet.authority.issue(&self.name, &due.key, lifetime);
        issued.inspect_err(|error| tracing::error!("cannot renew {}: {error}", self.name)).ok()
    }

    /// The node, unless it was removed or has a newer session.
    fn node<'a>(&self, registry: &'a mut Registry) -> Result<&'a mut Node, Status> {
        let is_ours = |link: &Link| Arc::ptr_eq(&link.ticket, &self.ticket);
        let node = registry.nodes.get_mut(&self.name);
        node.filter(|node| node.link.as_ref().is_some_and(is_ours))
            .ok_or_else(|| Status::aborted("this stream was closed"))
    }

    fn refuse(&self, status: Status) -> Status {
        self.fleet.refuse(&self.name, status)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Ok(node) = self.node(&mut self.fleet.registry()) {
            node.link = None;
            // A stream that never brought a snapshot must not keep a node online.
            if self.report.is_some() {
                node.presence.stream_broke(Instant::now());
            }
        }
    }
}
