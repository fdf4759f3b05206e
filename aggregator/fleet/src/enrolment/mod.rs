//! Which key may report under which name.

mod tokens;

use std::net::IpAddr;

use nodewell_proto::fleet::check_node_name;
use nodewell_proto::{Credential, EnrolRequest};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use tonic::Status;

use crate::authority::NodeKey;
use crate::error::{Error, Result};
use crate::model::event::Event;
use crate::model::input::now;
use crate::model::node::{Claim, locked_out};
use crate::model::presence::{Presence, State};
use crate::model::proof::ProofCause;
use crate::model::token::Token;
use crate::state::handle::Fleet;
use crate::state::registry::Registry;

const MAX_NODES: usize = 50_000;
const MAX_CLAIMS: usize = 4;

/// A name that waits for an operator.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Enrolment {
    pub node: String,
    pub removed: bool,
    pub claims: Vec<Claim>,
}

/// Where a connection comes from.
#[derive(Clone, Copy)]
pub struct Origin {
    pub address: IpAddr,
    pub is_this_host: bool,
}

impl Fleet {
    pub(crate) async fn enrol(&self, request: EnrolRequest, origin: Origin) -> Result<Credential> {
        let token = self.registry().accept_token(&request.token)?;
        let name = &request.node;
        check_node_name(name).map_err(|rule| Error::Invalid(rule.into()))?;
        let key = NodeKey::requested_in(&request.certificate_request)?;
        let admit = |registry: &mut Registry| {
            registry.admit(name, key.fingerprint(), &token, origin)?;
            Ok(registry.settings.certificate_lifetime)
        };
        self.authority.issue(name, &key, self.commit(admit).await?)
    }

    /// The names that are locked out, or that a new key asks for.
    pub fn enrolments(&self) -> Vec<Enrolment> {
        let registry = self.registry();
        let all = registry.nodes.iter().map(|(name, node)| Enrolment {
            node: name.clone(),
            removed: node.record.removed,
            claims: node.live_claims().cloned().collect(),
        });
        all.filter(|enrolment| enrolment.removed || !enrolment.claims.is_empty()).collect()
    }

    /// Gives the name to the key that asks for it. `key` is the start of its fingerprint.
    pub async fn approve(&self, name: &str, key: &str) -> Result<()> {
        self.commit(|registry| {
            let node = registry.node(name)?;
            let claims: Vec<_> =
                node.live_claims().filter(|claim| claim.key.starts_with(key)).collect();
            let claim = match claims[..] {
                [claim] => claim.clone(),
                [] => return Err(Error::NotFound(format!("no such key asks for {name}"))),
                _ => {
                    return Err(Error::Conflict(format!(
                        "several keys ask for {name}; pass --key"
                    )));
                }
            };
            if node.is_present() {
                let message = format!("{name} is online with its old key; stop or remove it first");
                return Err(Error::Conflict(message));
            }
            registry.require_proof(name, ProofCause::Reinstall);
            registry.give_name(name, claim, "approved")
        })
        .await
    }

    /// Closes the node's stream, and refuses its name until it is allowed again.
    pub async fn remove(&self, name: &str) -> Result<()> {
        self.commit(|registry| {
            let node = registry.edit_node(name)?;
            node.record.removed = true;
            node.close_stream(Status::permission_denied(locked_out(name)));
            tracing::info!("node {name} was removed");
            registry.record(Event::note(name, "removed"));
            Ok(())
        })
        .await
    }

    pub async fn allow(&self, name: &str) -> Result<()> {
        self.commit(|registry| {
            if !registry.node(name)?.record.removed {
                return Err(Error::Conflict(format!("{name} is not locked out")));
            }
            registry.unlock(name)?;
            registry.record(Event::note(name, "allowed again"));
            Ok(())
        })
        .await
    }

    /// Drops the node's name, key and history. With a good token it can enrol as a new node.
    pub async fn forget(&self, name: &str) -> Result<()> {
        self.commit(|registry| {
            registry.node(name)?;
            registry.forget_node(name);
            Ok(())
        })
        .await
    }
}

impl Registry {
    fn admit(&mut self, name: &str, key: String, token: &Token, origin: Origin) -> Result<()> {
        let claim = Claim { key, address: origin.address, token: token.id.clone(), asked: now() };
        let Some(node) = self.nodes.get_mut(name) else {
            if self.nodes.len() >= MAX_NODES {
                return Err(Error::Conflict(format!(
                    "the fleet is at its limit of {MAX_NODES} nodes"
                )));
            }
            self.add_node(name);
            self.require_proof(name, ProofCause::Enrolment);
            return self.give_name(name, claim, "enrolled");
        };
        let is_known_key = node.record.key.as_ref() == Some(&claim.key);
        let refusal = if node.record.removed {
            locked_out(name)
        } else if is_known_key {
            return Ok(());
        } else if node.record.key.is_none() && origin.is_this_host {
            return self.give_name(name, claim, "took over from the aggregator's own agent");
        } else if node.is_present() {
            format!("another key is online as {name}; if this is another machine, pass --node")
        } else if token.rejoin {
            return self.give_name(name, claim, "rejoined");
        } else {
            let key = &claim.key[..12];
            format!(
                "{name} is known by another key; run `nodewell nodes approve {name} --key {key}`"
            )
        };
        if !is_known_key {
            let is_news = !node.is_present() && node.live_claims().next().is_none();
            let summary =
                format!("a new key asks for its name: {} at {}", &claim.key[..12], claim.address);
            node.claims.retain(|old| old.key != claim.key);
            node.claims.insert(0, claim);
            node.claims.truncate(MAX_CLAIMS);
            if is_news {
                self.record(Event::note(name, &summary));
            }
        }
        Err(Error::Conflict(refusal))
    }

    fn give_name(&mut self, name: &str, claim: Claim, how: &str) -> Result<()> {
        self.unlock(name)?;
        let summary = format!("{how}: key {} at {}", &claim.key[..12], claim.address);
        let node = self.edit_node(name)?;
        node.close_stream(Status::already_exists(format!("another agent now reports {name}")));
        node.claims.clear();
        (node.record.key, node.record.token) = (Some(claim.key), Some(claim.token));
        tracing::info!("node {name} {summary}");
        self.record(Event::note(name, &summary));
        Ok(())
    }

    /// A node that was locked out has a reboot's worth of time to come back.
    fn unlock(&mut self, name: &str) -> Result<()> {
        let settings = self.settings.clone();
        let node = self.edit_node(name)?;
        if std::mem::take(&mut node.record.removed) && node.presence.state != State::Lost {
            node.presence = Presence::left(node.record.ephemeral, &settings, Instant::now());
        }
        Ok(())
    }
}
