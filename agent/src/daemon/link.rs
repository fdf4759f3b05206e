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
    /// Time or an operator may mend it.
    Transient(anyhow::Error),
    /// The agent was started with something wrong, and should exit.
    Fatal(anyhow::Error),
}

pub enum News {
    Opened(mpsc::Sender<AgentMessage>),
    Heard(Box<ServerMessage>),
    Closed,
}

pub async fn keep_open(
    mut dial: impl Dial,
    mut hello: Hello,
    news: mpsc::Sender<News>,
) -> anyhow::Error {
    let mut failures = 0_u32;
    let mut last_trouble = String::new();
    loop {
        let trouble = match timeout(DIAL_TIMEOUT, dial.dial(&hello)).await {
            Ok(Ok((outgoing, incoming))) => {
                tracing::info!("connected as {}", hello.node);
                let opened = Instant::now();
                last_trouble.clear();
                let _ = news.send(News::Opened(outgoing)).await;
                let trouble = listen(incoming, &mut dial, &mut hello, &news).await;
                let _ = news.send(News::Closed).await;
                // A stream that is refused just after it opens must not be tried at full speed.
                if opened.elapsed() > MAX_WAIT {
                    failures = 0;
                }
                trouble
            }
            Ok(Err(DialError::Fatal(error))) => return error,
            Ok(Err(DialError::Transient(error))) => Some(error),
            Err(_) => Some(anyhow!("the aggregator did not answer in {DIAL_TIMEOUT:?}")),
        };
        if let Some(trouble) = trouble.map(|trouble| format!("{trouble:#}"))
            && trouble != last_trouble
        {
            tracing::warn!("will try again: {trouble}");
            last_trouble = trouble;
        }
        failures = failures.saturating_add(1);
        // The jitter spreads a whole fleet's return after a restart.
        sleep(BACKOFF.jittered(failures)).await;
    }
}

/// Passes messages on until the stream ends. It ends without trouble after a goodbye.
async fn listen(
    mut incoming: Incoming,
    dial: &mut impl Dial,
    hello: &mut Hello,
    news: &mpsc::Sender<News>,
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
        let _ = news.send(News::Heard(Box::new(message))).await;
    }
}

/// The aggregator's own words, or what broke on the way.
pub fn reason(status: &Status) -> anyhow::Error {
    let cause = std::error::Error::source(status);
    anyhow!(cause.map_or_else(|| status.message().to_owned(), root_cause))
}
