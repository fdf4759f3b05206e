//! Keeps a stream to the aggregator open.

use std::pin::Pin;
use std::time::Duration;

use anyhow::anyhow;
use nodewell_base::{Backoff, root_cause};
use nodewell_proto::{AgentMessage, Credential, Hello, ServerMessage};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout};
use tokio_stream::{Stream, StreamExt};
use tonic::Status;

const DIAL_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_WAIT: Duration = Duration::from_secs(10);
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(250), MAX_WAIT);

pub type Incoming = Pin<Box<dyn Stream<Item = Result<ServerMessage, Status>> + Send>>;

/// A way to reach an aggregator.
pub trait Dial: Send {
    /// Opens a stream that starts with `hello`.
    fn dial(
        &mut self,
        hello: &Hello,
    ) -> impl Future<Output = Result<(mpsc::Sender<AgentMessage>, Incoming), DialError>> + Send;

    fn renew(&mut self, _credential: Credential) {}
}

pub enum DialError {
    /// A retry may succeed, at once or after an operator has acted.
    Transient(anyhow::Error),
    /// The agent's configuration is wrong, so it should exit.
    Fatal(anyhow::Error),
}

pub enum LinkEvent {
    Opened(mpsc::Sender<AgentMessage>),
    Received(Box<ServerMessage>),
    Closed,
}

pub async fn keep_open(
    mut dial: impl Dial,
    mut hello: Hello,
    events: mpsc::Sender<LinkEvent>,
) -> anyhow::Error {
    let mut failures = 0_u32;
    let mut last_error = String::new();
    loop {
        let error = match timeout(DIAL_TIMEOUT, dial.dial(&hello)).await {
            Ok(Ok((outgoing, incoming))) => {
                tracing::info!("connected as {}", hello.node);
                let opened = Instant::now();
                last_error.clear();
                let _ = events.send(LinkEvent::Opened(outgoing)).await;
                let error = listen(incoming, &mut dial, &mut hello, &events).await;
                let _ = events.send(LinkEvent::Closed).await;
                // A stream that is refused just after it opens must not reset the backoff.
                if opened.elapsed() > MAX_WAIT {
                    failures = 0;
                }
                error
            }
            Ok(Err(DialError::Fatal(error))) => return error,
            Ok(Err(DialError::Transient(error))) => Some(error),
            Err(_) => Some(anyhow!("the aggregator did not answer in {DIAL_TIMEOUT:?}")),
        };
        if let Some(error) = error.map(|error| format!("{error:#}"))
            && error != last_error
        {
            tracing::warn!("will try again: {error}");
            last_error = error;
        }
        failures = failures.saturating_add(1);
        // The jitter spreads a whole fleet's return after a restart.
        sleep(BACKOFF.jittered(failures)).await;
    }
}

/// Passes messages on until the stream ends. Returns None for a clean end, as after a goodbye.
async fn listen(
    mut incoming: Incoming,
    dial: &mut impl Dial,
    hello: &mut Hello,
    events: &mpsc::Sender<LinkEvent>,
) -> Option<anyhow::Error> {
    loop {
        let mut message = match incoming.next().await? {
            Ok(message) => message,
            Err(status) => return Some(reason(&status).context("the stream ended")),
        };
        hello.wants_state &= message.welcome.is_none();
        if let Some(credential) = message.renewed.take() {
            dial.renew(credential);
        }
        let _ = events.send(LinkEvent::Received(Box::new(message))).await;
    }
}

/// The aggregator's message, or the root cause of a transport error.
pub fn reason(status: &Status) -> anyhow::Error {
    let cause = std::error::Error::source(status);
    anyhow!(cause.map_or_else(|| status.message().to_owned(), root_cause))
}
