//! Whether a hello opens a session, and the welcome that answers it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use nodewell_proto::fleet::check_node_name;
use nodewell_proto::{AgentMessage, Hello, ServerMessage, Welcome};
use tokio::sync::mpsc;
use tokio::time::Instant;
use tonic::Status;

use super::limits::{CONNECT_COST, MESSAGE_BURST};
use super::session::{Replies, Session, acknowledgements, group_files};
use crate::authority::Certified;
use crate::model::input::clipped;
use crate::model::node::{Link, Node, locked_out};
use crate::model::proof::ProofCause;
use crate::rate_limiter::RateLimiter;
use crate::state::handle::Fleet;

impl Fleet {
    /// Opens a stream for an agent in this process, which needs no key. It is refused with
    /// `ALREADY_EXISTS` if an agent with a key has the name.
    pub fn connect_local(
        &self,
        hello: &Hello,
        incoming: impl Stream<Item = AgentMessage> + Send + 'static,
    ) -> Result<Replies, Status> {
        check_node_name(&hello.node).map_err(Status::invalid_argument)?;
        let mut registry = self.registry();
        if !registry.nodes.contains_key(&hello.node) {
            registry.add_node(&hello.node);
            registry.require_proof(&hello.node, ProofCause::Enrolment);
        }
        drop(registry);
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
        let (sender, commands) = mpsc::unbounded_channel();
        let now = Instant::now();

        let mut registry = self.registry();
        let node = registry.nodes.get_mut(&hello.node);
        let node = node.ok_or_else(|| Status::unauthenticated("this node is not enrolled here"))?;
        may_connect(node, certified.as_ref(), hello, now)?;
        node.close_stream(Status::aborted("a newer stream from this node took over"));
        node.link = Some(Link {
            ticket: ticket.clone(),
            instance: hello.instance,
            fresh_until: now + interval * 3 / 2,
            is_probed: false,
            commands: sender,
        });
        node.record.ephemeral = hello.ephemeral;
        let is_another_agent = node.record.agent_version != hello.agent_version;
        node.record.agent_version = clipped(&hello.agent_version);
        node.record.takes_group_files = hello.takes_group_files;
        let last = node.report.as_ref().filter(|_| hello.wants_state);
        let last_snapshot = last.map(|report| report.encoded()).unwrap_or_default();
        let welcome = ServerMessage {
            welcome: Some(Welcome { last_snapshot }),
            group_files: group_files(node),
            ..acknowledgements(node)
        };
        registry.unsaved.records.insert(hello.node.clone());
        if is_another_agent {
            registry.warn_if_too_old(&hello.node);
        }
        drop(registry);

        let session = Session {
            fleet: self.clone(),
            name: hello.node.clone(),
            certified,
            interval,
            ticket,
            commands,
            incoming,
            report: None,
            limiter: RateLimiter::new(MESSAGE_BURST),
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
    if let Some(link) = &mut node.link
        && link.instance != hello.instance
        && now < link.fresh_until
    {
        link.probe();
        return Err(Status::already_exists(format!(
            "another agent is online as {name} with the same key; was its state directory copied?"
        )));
    }
    if !node.connect_limiter.spend(CONNECT_COST, now) {
        return Err(Status::resource_exhausted("too many streams: at most one a second"));
    }
    Ok(())
}
