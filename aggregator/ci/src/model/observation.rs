//! How `ci` learns of nodes. Whoever knows them implements [`Nodes`].

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::fitness::{Fitness, ProofResult};
use super::notice::Notice;
use super::report::{NodeState, Workload};

#[async_trait::async_trait]
pub trait Nodes: Send + Sync {
    /// Asked for each placement, so it must be cheap.
    fn fitness(&self) -> Arc<Fitness>;

    /// One node as its agent last reported it, with what it saw of one sandbox.
    fn observe(&self, node: &str, sandbox: &str) -> Option<Observation>;

    /// Asks the node's agent to sample now.
    fn request_sample(&self, node: &str, now: Timestamp);

    /// Adds a line to the node's history.
    fn note(&self, node: &str, text: &str);

    /// The next [`Self::fitness`] shows what follows from it.
    fn record_proof(&self, node: &str, began: Timestamp, result: ProofResult);

    /// Hands the news to those who post alerts.
    async fn alert(&self, notice: &Notice);
}

#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub at: Timestamp,
    /// The time of the last request for a sample that came before this one began.
    pub answered_request: Timestamp,
    pub state: NodeState,
    /// Since boot, without those that are known to be at a container's own limit.
    pub host_oom_kills: Option<u64>,
    pub workload: Option<Workload>,
    /// The host killed a process of this very sandbox for lack of memory.
    pub is_oom_victim: bool,
    pub xids: Xids,
}

/// The faults that programs raised on an NVIDIA GPU, by their numbers.
#[derive(Clone, Debug, Default)]
pub struct Xids {
    /// Those of the sandbox's own processes.
    pub own: BTreeSet<u32>,
    /// Those that came while it was there, from a process that could not be told.
    pub nearby: BTreeSet<u32>,
}
