//! How an attempt tells its caller where it is and what it uses.

use async_trait::async_trait;

use super::counters::Counters;
use super::placement::{Obstacle, Placement};
use super::size::Size;
use crate::fault::Fault;

pub type Keyboard = Box<dyn tokio::io::AsyncRead + Send + Unpin>;

#[async_trait]
pub trait Observer: Sync {
    /// The sandbox is not there yet.
    fn waiting(&self, _obstacle: &Obstacle) {}

    /// The sandbox is there, on the aggregator's host if there is no node. No step starts until
    /// this returns. An interrupt drops the future.
    async fn placed(&self, _node: Option<&str>) {}

    /// A step that must not run twice is about to start. If this fails, the step does not start.
    async fn irreversible(&self, step: &str) -> Result<(), Fault>;

    /// Polled until the sandbox has started. By default any node will do.
    fn placement(&self) -> Placement {
        Placement::default()
    }

    fn progress(&self, _progress: Progress<'_>) {}

    /// What a person types, if they want a shell at the step that fails.
    fn keyboard(&self) -> Option<Keyboard> {
        None
    }
}

pub enum Progress<'a> {
    /// The scheduler chose this node. The sandbox may still fail to start there.
    Assigned(&'a str),
    Sized(Size),
    /// The step's heading is the log's next line. `stop` has the number 0.
    StepBegan {
        number: usize,
        name: &'a str,
    },
    Reading(Counters),
    StepEnded {
        exit_code: u8,
        before: Counters,
        after: Counters,
    },
    /// The step that has just ended failed at this line of its script.
    FailedAt(u32),
    /// The step that has just failed has `continue_on_error`, so it is not why the attempt may
    /// fail.
    StepExcused,
    /// The disk under the workspace takes no writes, with the shell's error message.
    Unwritable(&'a str),
}
