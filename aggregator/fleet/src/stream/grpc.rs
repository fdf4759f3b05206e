//! The gRPC services. `listener` brings them connections.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use nodewell_base::liveness::Liveness;
use nodewell_proto::enrolment_server::{Enrolment, EnrolmentServer};
use nodewell_proto::fleet::MAX_MESSAGE_BYTES;
use nodewell_proto::reporting_server::{Reporting, ReportingServer};
use nodewell_proto::{AgentMessage, Credential, EnrolRequest};
use tokio::net::TcpListener;
use tonic::service::Routes;
use tonic::{Request, Response, Status, Streaming};
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use super::listener::{Listener, Peer};
use super::session::Replies;
use crate::error::Error;
use crate::state::handle::Fleet;

const HEALTH_PERIOD: Duration = Duration::from_secs(5);
const MAX_ENROLMENT_BYTES: usize = 16 << 10;

impl Fleet {
    /// Serves agents until the fleet shuts down.
    pub async fn serve_agents(&self, socket: TcpListener) {
        let (reporter, health) = tonic_health::server::health_reporter();
        reporter.set_serving::<EnrolmentServer<Self>>().await;
        reporter.set_serving::<ReportingServer<Self>>().await;
        self.spawn(&self.stop, report_health(reporter, self.liveness.clone()));
        let over_tls = Routes::new(health.clone())
            .add_service(
                EnrolmentServer::new(self.clone()).max_decoding_message_size(MAX_ENROLMENT_BYTES),
            )
            .add_service(
                ReportingServer::new(self.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES),
            );
        // Kubernetes' gRPC probe cannot speak TLS.
        let in_clear = Routes::new(health);
        let listener = Listener::new(self.clone(), over_tls.prepare(), in_clear.prepare());
        self.spawn(&self.stop, listener.accept(socket));
    }

    async fn open_stream(
        &self,
        peer: &Peer,
        mut incoming: Streaming<AgentMessage>,
    ) -> Result<Replies, Status> {
        let certified =
            peer.certified.clone().map_err(|why| Status::unauthenticated(why.to_string()))?;
        let hello = incoming.message().await?.and_then(|first| first.hello);
        let hello =
            hello.ok_or_else(|| Status::invalid_argument("a stream starts with a hello"))?;
        if hello.node != certified.node {
            let message = format!("this certificate speaks only for {}", certified.node);
            return Err(Status::unauthenticated(message));
        }
        let ticket = Arc::default();
        let held = Arc::downgrade(&ticket);
        let replies = self.connect(Some(certified), &hello, incoming.boxed(), ticket)?;
        peer.began_session(held);
        Ok(replies)
    }
}

#[tonic::async_trait]
impl Enrolment for Fleet {
    async fn enrol(&self, request: Request<EnrolRequest>) -> Result<Response<Credential>, Status> {
        let origin = peer_of(&request)?.origin;
        let answer = Fleet::enrol(self, request.into_inner(), origin).await;
        answer.map(Response::new).map_err(|error| self.refuse(origin.address, status_of(&error)))
    }
}

#[tonic::async_trait]
impl Reporting for Fleet {
    type ReportStream = Replies;

    async fn report(
        &self,
        request: Request<Streaming<AgentMessage>>,
    ) -> Result<Response<Replies>, Status> {
        let peer = peer_of(&request)?;
        let replies = self.open_stream(&peer, request.into_inner()).await;
        replies.map(Response::new).map_err(|status| self.refuse(peer.origin.address, status))
    }
}

/// The service with no name stands for the whole aggregator, and is what the chart probes.
async fn report_health(reporter: HealthReporter, liveness: Liveness) {
    loop {
        let is_well = liveness.trouble(Instant::now()).is_none();
        let status = if is_well { ServingStatus::Serving } else { ServingStatus::NotServing };
        reporter.set_service_status("", status).await;
        tokio::time::sleep(HEALTH_PERIOD).await;
    }
}

fn peer_of<T>(request: &Request<T>) -> Result<Arc<Peer>, Status> {
    request.extensions().get().cloned().ok_or_else(|| Status::internal("the peer is not known"))
}

fn status_of(error: &Error) -> Status {
    let message = error.to_string();
    match error {
        Error::Invalid(_) => Status::invalid_argument(message),
        Error::NotFound(_) | Error::Conflict(_) => Status::failed_precondition(message),
        Error::Distrusted(_) => Status::unauthenticated(message),
        Error::NotSaved(_) => Status::unavailable(message),
        _ => Status::internal(message),
    }
}
