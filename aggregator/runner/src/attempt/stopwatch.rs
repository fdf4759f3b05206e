//! Time that counts against a step's limit.
//!
//! While the aggregator is paused, a step's exit status waits unread, and so does the step once its
//! pipe is full. That time is not the step's, so it is left out.

use std::time::Duration;

use tokio::time::{Instant, sleep};

const TICK: Duration = Duration::from_millis(250);
/// A longer gap between two readings counts as this much.
const MAX_GAP: Duration = Duration::from_millis(500);
/// After such a gap, what has arrived meanwhile gets this long to be read.
const CATCH_UP: Duration = Duration::from_secs(2);

pub struct Stopwatch {
    counted: Duration,
    read_at: Instant,
    was_late: bool,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { counted: Duration::ZERO, read_at: Instant::now(), was_late: false }
    }

    pub fn read(&mut self) -> Duration {
        let gap = std::mem::replace(&mut self.read_at, Instant::now()).elapsed();
        self.was_late = gap > MAX_GAP;
        self.counted += gap.min(MAX_GAP);
        self.counted
    }

    pub async fn until(&mut self, reading: Duration) {
        while let Some(left) = reading.checked_sub(self.read()).filter(|left| !left.is_zero()) {
            sleep(left.min(TICK)).await;
        }
        if self.was_late {
            sleep(CATCH_UP).await;
        }
    }
}
