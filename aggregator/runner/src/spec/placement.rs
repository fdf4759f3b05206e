//! Where a sandbox may go. The caller decides, and an executor obeys.

use std::time::Duration;

use nodewell_base::units::show_duration;

use crate::fault::{Fault, Sign};

/// A placement names the bad nodes and not the good ones, so that a new node can be used.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    /// The barred nodes, sorted by name.
    pub excluded: Vec<String>,
    /// The nodes to avoid if possible. The earlier entries matter most.
    pub low_priority: Vec<String>,
    /// The known nodes that may take the run. Only given when `excluded` is too long to name.
    pub fit: Vec<String>,
    pub preferred: Option<String>,
    /// The one node that will do. An executor with no cluster has no other.
    pub only: Option<String>,
    /// The drivers of the fit nodes' GPUs, the most common first.
    pub gpu_drivers: Vec<String>,
    /// Why no known node can take the run.
    pub obstacle: Option<Obstacle>,
}

impl Placement {
    /// No list in a pod's spec is longer, so that the spec does not grow with the fleet.
    pub const MAX_NAMED: usize = 128;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Obstacle {
    pub reason: String,
    /// Whether the cause is the workflow's `needs`.
    pub is_need: bool,
}

impl From<String> for Obstacle {
    fn from(reason: String) -> Self {
        Self { reason, is_need: false }
    }
}

impl Obstacle {
    pub(crate) fn fault(&self, what: &str, limit: Duration) -> Fault {
        let (limit, reason) = (show_duration(limit), &self.reason);
        let fault = Fault::infrastructure(format!("{what} did not start within {limit}: {reason}"));
        if self.is_need { fault.with(Sign::UnmetNeed) } else { fault }
    }
}
