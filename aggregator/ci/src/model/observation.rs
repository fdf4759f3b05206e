//! The interface through which `ci` learns about nodes. The caller implements [`Nodes`].

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::fitness::{Fitness, ProofResult};
use super::notice::Notice;
use super::report::{NodeState, Workload};

#[async_trait::async_trait]
pub trait Nodes: Send + Sync {
    /// Each placement calls this, so it must be cheap.
    fn fitness(&self) -> Arc<Fitness>;

    /// One node as its agent last reported it, with what it saw of one sandbox.
    fn observe(&self, node: &str, sandbox: &str) -> Option<Observation>;

    /// Asks the node's agent to sample now.
    fn request_sample(&self, node: &str, now: Timestamp);

    /// Adds a line to the node's history.
    fn note(&self, node: &str, text: &str);

    /// Records a proof's result, which the next [`Self::fitness`] reflects.
    fn record_proof(&self, node: &str, began: Timestamp, result: ProofResult);

    /// Passes the notice to the alert webhooks.
    async fn alert(&self, notice: &Notice);
}

#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub at: Timestamp,
    /// The time of the last request for a sample that arrived before this sample began.
    pub answered_request: Timestamp,
    pub state: NodeState,
    /// The OOM kills since boot, without those known to be at a container's own limit.
    pub host_oom_kills: Option<u64>,
    pub workload: Option<Workload>,
    /// The host killed a process of this very sandbox for lack of memory.
    pub is_oom_victim: bool,
    pub xids: Xids,
}

/// The faults that programs raised on an NVIDIA GPU, by their numbers.
#[derive(Clone, Debug, Default)]
pub struct Xids {
    /// The Xids that the sandbox's own processes raised.
    pub own: BTreeSet<u32>,
    /// The Xids that an unidentified process raised while the sandbox existed.
    pub nearby: BTreeSet<u32>,
}
