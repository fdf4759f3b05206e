//! Exponential backoff.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

/// Any wait has reached its maximum after this many failures.
const MAX_STEPS: u32 = 100;

/// Waits that grow from `first` to `max`.
#[derive(Clone, Copy, Debug)]
pub struct Backoff(ExponentialBuilder);

impl Backoff {
    /// Each wait is twice the one before.
    pub const fn new(first: Duration, max: Duration) -> Self {
        let builder = ExponentialBuilder::new().without_max_times();
        Self(builder.with_min_delay(first).with_max_delay(max))
    }

    pub const fn with_factor(self, factor: f32) -> Self {
        Self(self.0.with_factor(factor))
    }

    /// The wait after this many failures in a row, counted from 1. It has no jitter.
    pub fn after(self, failures: u32) -> Duration {
        nth(self.0, failures)
    }

    /// A random wait from half of [`Self::after`] to all of it,
    /// so that clients do not retry together.
    pub fn jittered(self, failures: u32) -> Duration {
        // backon's jitter adds up to a whole wait, which would pass the maximum.
        nth(self.0.with_jitter(), failures) / 2
    }
}

fn nth(builder: ExponentialBuilder, failures: u32) -> Duration {
    let step = failures.clamp(1, MAX_STEPS) - 1;
    builder.build().nth(step as usize).expect("the number of tries has no limit")
}

#[cfg(test)]
mod tests {
    use super::*;

    const BACKOFF: Backoff = Backoff::new(Duration::from_secs(5), Duration::from_secs(90));

    #[test]
    fn waits_grow_to_the_maximum() {
        let waits = [0, 1, 2, 5, 6, u32::MAX].map(|failures| BACKOFF.after(failures));
        assert_eq!(waits, [5, 5, 10, 80, 90, 90].map(Duration::from_secs));
        assert_eq!(BACKOFF.with_factor(4.0).after(3), Duration::from_secs(80));
    }

    #[test]
    fn jitter_takes_off_up_to_half() {
        let waits = [9; 20].map(|failures| BACKOFF.jittered(failures));
        let range = Duration::from_secs(45)..=Duration::from_secs(90);
        assert!(waits.iter().all(|wait| range.contains(wait)), "{waits:?}");
        assert!(waits.iter().any(|wait| *wait != waits[0]));
    }
}
