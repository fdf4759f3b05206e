//! Where a sandbox may go. The caller decides, and an executor obeys.

use std::time::{Duration, Instant};

use nodewell_base::units::show_duration;

use super::SandboxPlan;
use crate::{Fault, Sign};

const LOOK_INTERVAL: Duration = Duration::from_millis(500);

/// It names the bad nodes and not the good ones, so that a node that nobody knows yet can be used.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    /// Sorted.
    pub barred: Vec<String>,
    pub used_last: Vec<String>,
    pub preferred: Option<String>,
    /// The drivers of the fit nodes' GPUs, the most common first.
    pub gpu_drivers: Vec<String>,
    /// Why no known node can take the run.
    pub obstacle: Option<Obstacle>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Obstacle {
    pub reason: String,
    /// It lies in the workflow's `needs`.
    pub is_need: bool,
}

impl From<String> for Obstacle {
    fn from(reason: String) -> Self {
        Self { reason, is_need: false }
    }
}

impl Obstacle {
    pub(super) fn fault(&self, what: &str, limit: Duration) -> Fault {
        let (limit, reason) = (show_duration(limit), &self.reason);
        let fault = Fault::infrastructure(format!("{what} did not start within {limit}: {reason}"));
        if self.is_need { fault.with(Sign::UnmetNeed) } else { fault }
    }
}

impl SandboxPlan<'_> {
    pub(super) fn placement(&self) -> Placement {
        self.observer.placement(self.workflow)
    }

    /// Says what the run waits for, unless that is what was `told` last.
    pub(super) fn tell(&self, told: &mut Option<Obstacle>, obstacle: Obstacle) {
        if told.as_ref() != Some(&obstacle) {
            self.waiting(&told.insert(obstacle).reason);
        }
    }

    /// For an executor whose one node is the aggregator's host.
    pub(super) async fn wait_for_host(&self) -> Result<(), Fault> {
        let (started, mut told) = (Instant::now(), None);
        while let Some(obstacle) = self.placement().obstacle {
            if started.elapsed() >= self.start_timeout {
                return Err(obstacle.fault("the run", self.start_timeout));
            }
            self.tell(&mut told, obstacle);
            tokio::time::sleep(LOOK_INTERVAL).await;
        }
        Ok(())
    }
}
