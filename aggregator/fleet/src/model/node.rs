//! One node: what is stored of it, and what is only in memory.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use nodewell_proto::{Check, PolicyStatus};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio::time::Instant;
use tonic::Status;

use super::acknowledgement::AcknowledgedFault;
use super::group::{Membership, PolicySummary};
use super::input::now;
use super::presence::{Presence, State};
use super::proof::ProofRecord;
use super::report::Report;
use super::series::Accumulator;
use crate::error::Error;
use crate::rate_limiter::RateLimiter;

const CONNECT_BURST: Duration = Duration::from_secs(30);
/// Room for more than two full spools.
const EVENT_BURST: Duration = Duration::from_secs(500);
/// A waiting agent asks again every few seconds, so an older claim was given up.
const CLAIM_LIFETIME: Duration = Duration::from_mins(2);

/// Stored as JSON, so fields are only ever added.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The fingerprint of its key. `None` for the aggregator's own host.
    pub key: Option<String>,
    /// The id of the token that it enrolled with.
    pub token: Option<String>,
    pub removed: bool,
    pub ephemeral: bool,
    pub agent_version: String,
    /// A copy of `Presence::state`, made when the record is saved.
    pub state: State,
    pub last_seen: Timestamp,
    /// No later event from the agent can have happened before this.
    pub events_since: Timestamp,
    pub acknowledged: Vec<AcknowledgedFault>,
    /// The `fleet.*` checks that warn.
    pub outliers: Vec<Check>,
    pub takes_group_files: bool,
    pub drain: Option<Drain>,
    pub proof: ProofRecord,
}

/// The operator has taken the node out of service.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Drain {
    pub reason: String,
    #[cfg_attr(feature = "json-schema", schemars(with = "crate::schema::Time"))]
    pub since: Timestamp,
}

pub struct Node {
    pub record: Record,
    pub presence: Presence,
    pub membership: Membership,
    pub report: Option<Arc<Report>>,
    pub link: Option<Link>,
    /// Other keys that ask for this name.
    pub claims: Vec<Claim>,
    pub series: Accumulator,
    pub snapshot_saved: Instant,
    pub connect_limiter: RateLimiter,
    pub event_limiter: RateLimiter,
}

/// A new key that asks for a known name.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Claim {
    /// The key's SHA-256 fingerprint.
    pub key: String,
    pub address: IpAddr,
    /// The id of the join token that came with the key.
    pub token: String,
    #[cfg_attr(feature = "json-schema", schemars(with = "crate::schema::Time"))]
    pub asked: Timestamp,
}

/// The registry's handle on a node's session.
pub struct Link {
    /// Only the session shares this, so it tells one session from the next.
    pub ticket: Arc<()>,
    pub instance: u64,
    /// Until then, the agent is surely still there.
    pub fresh_until: Instant,
    /// Whether a probe was sent since the agent's last message.
    pub is_probed: bool,
    pub commands: mpsc::UnboundedSender<Command>,
}

pub enum Command {
    SendAcknowledgements,
    SendGroupFiles,
    RequestSample(Timestamp),
    Close(Status),
}

impl Link {
    pub fn send(&self, command: Command) {
        let _ = self.commands.send(command);
    }

    /// A host that lost power closed nothing. Once it is up again, any write makes it reset the
    /// connection, which frees the name for its new agent.
    pub fn probe(&mut self) {
        if !std::mem::replace(&mut self.is_probed, true) {
            self.send(Command::SendAcknowledgements);
        }
    }
}

impl Node {
    pub fn new(record: Record, presence: Presence) -> Self {
        Self {
            record,
            presence,
            membership: Membership::default(),
            report: None,
            link: None,
            claims: Vec::new(),
            series: Accumulator::default(),
            snapshot_saved: Instant::now(),
            connect_limiter: RateLimiter::new(CONNECT_BURST),
            event_limiter: RateLimiter::new(EVENT_BURST),
        }
    }

    /// A node that has just enrolled is shown once it has reported, or has failed to.
    pub fn is_listed(&self) -> bool {
        !self.record.removed && (self.report.is_some() || self.presence.state != State::Online)
    }

    pub fn is_present(&self) -> bool {
        !self.record.removed && (self.link.is_some() || self.presence.state == State::Online)
    }

    pub fn problems(&self) -> impl Iterator<Item = &Check> {
        self.report.iter().flat_map(|report| &report.problems).chain(self.fleet_checks())
    }

    /// The checks that the aggregator makes itself.
    pub fn fleet_checks(&self) -> impl Iterator<Item = &Check> {
        self.record.outliers.iter().chain(&self.record.proof.problem)
    }

    pub fn live_claims(&self) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(|claim| claim.asked + CLAIM_LIFETIME > now())
    }

    /// Whether the node is away while a new key asks for its name, as after a reinstall.
    pub fn awaits_approval(&self) -> bool {
        self.presence.state != State::Online && self.live_claims().next().is_some()
    }

    pub fn policy(&self) -> PolicySummary {
        let (unreported, Record { takes_group_files, agent_version, .. }) =
            (PolicyStatus::default(), &self.record);
        let status = self.report.as_ref().map_or(&unreported, |report| &report.policy);
        let is_too_old = !takes_group_files && !agent_version.is_empty();
        PolicySummary::of(status, &self.membership, is_too_old.then_some(agent_version))
    }

    pub fn close_stream(&mut self, status: Status) {
        if let Some(link) = self.link.take() {
            link.send(Command::Close(status));
        }
    }

    pub fn send_acknowledgements(&self) {
        if let Some(link) = &self.link {
            link.send(Command::SendAcknowledgements);
        }
    }
}

pub fn no_such_node(name: &str) -> Error {
    Error::NotFound(format!("there is no node {name:?}; `nodewell nodes` lists them"))
}

pub fn locked_out(name: &str) -> String {
    format!("{name} was removed; `nodewell nodes allow {name}` lets it in again")
}
