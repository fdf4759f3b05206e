//! How much, and how often, one node may send, and what happens to one that is refused.

use std::fmt::Display;
use std::io::Read;
use std::time::Duration;

use flate2::bufread::GzDecoder;
use nodewell_proto::fleet::{MAX_CHECKS, MAX_EVENTS_PER_MESSAGE, MAX_MESSAGE_BYTES, pause_after};
use nodewell_proto::{AgentMessage, Snapshot};
use prost::Message;
use tokio::time::Instant;
use tonic::Status;

use crate::model::report::Report;
use crate::rate_limiter::RateLimiter;
use crate::state::handle::Fleet;

pub const CONNECT_COST: Duration = Duration::from_secs(1);
pub const EVENT_COST: Duration = Duration::from_millis(100);

/// The network can hold messages back until the agent's ping fails, and then deliver them at once.
pub const MESSAGE_BURST: Duration = Duration::from_secs(30);

impl Fleet {
    /// Counts a refusal and logs it, but at most one a second.
    pub(crate) fn refuse(&self, whom: impl Display, status: Status) -> Status {
        let mut registry = self.registry();
        registry.counters.refusals += 1;
        if registry.log_limiter.spend(Duration::from_secs(1), Instant::now()) {
            tracing::warn!("refused {whom}: {}", status.message());
        }
        status
    }
}

/// Checks the message against the limits, and gives its snapshot if it has one. A patch applies to
/// `base`.
pub fn admit(
    message: &mut AgentMessage,
    base: Option<&Report>,
    limiter: &mut RateLimiter,
) -> Result<Option<Vec<u8>>, Status> {
    let size = message.encoded_len();
    let encoded = match (message.snapshot.take(), &message.patch) {
        (Some(zipped), _) if message.gzipped => Some(gunzip(&zipped)?),
        (None, Some(patch)) => {
            Some(base.and_then(|base| patch.apply(&base.encoded())).ok_or_else(|| {
                Status::invalid_argument("the patch does not fit this stream's last snapshot")
            })?)
        }
        (whole, _) => whole,
    };
    let work = size.max(encoded.as_ref().map_or(0, Vec::len));
    if work > MAX_MESSAGE_BYTES {
        return Err(too_large());
    }
    if !limiter.spend(pause_after(work), Instant::now()) {
        return Err(Status::resource_exhausted(
            "too many messages: at most 20 a second, and fewer if the snapshot is over 64 KiB",
        ));
    }
    let checks = encoded.as_deref().map_or(0, Snapshot::count_checks);
    if checks > MAX_CHECKS || message.events.len() > MAX_EVENTS_PER_MESSAGE {
        return Err(Status::resource_exhausted(format!(
            "an agent may send at most {MAX_CHECKS} checks and {MAX_EVENTS_PER_MESSAGE} events \
             a message"
        )));
    }
    Ok(encoded)
}

pub fn too_large() -> Status {
    let mebibytes = MAX_MESSAGE_BYTES >> 20;
    Status::resource_exhausted(format!("too large: at most {mebibytes} MiB a message or snapshot"))
}

/// Stops just past the limit, however much more there is.
fn gunzip(zipped: &[u8]) -> Result<Vec<u8>, Status> {
    let mut bytes = Vec::new();
    let read = GzDecoder::new(zipped).take(MAX_MESSAGE_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|error| Status::invalid_argument(format!("cannot unzip the snapshot: {error}")))?;
    Ok(bytes)
}
