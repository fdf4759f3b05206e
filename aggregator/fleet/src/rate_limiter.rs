//! A rate limit that allows a burst.

use std::time::Duration;

use tokio::time::Instant;

/// A leaky bucket: each action costs a duration, and the total drains in real time.
pub struct RateLimiter {
    paid_off_at: Instant,
    burst: Duration,
}

impl RateLimiter {
    pub fn new(burst: Duration) -> Self {
        Self { paid_off_at: Instant::now(), burst }
    }

    /// Whether the cost could be afforded. If not, nothing is spent.
    pub fn spend(&mut self, cost: Duration, now: Instant) -> bool {
        let paid_off_at = self.paid_off_at.max(now) + cost;
        let is_affordable = paid_off_at <= now + self.burst;
        if is_affordable {
            self.paid_off_at = paid_off_at;
        }
        is_affordable
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allows_a_burst_and_then_the_rate_however_long_it_was_idle() {
        let second = Duration::from_secs(1);
        let mut limiter = RateLimiter::new(5 * second);
        let start = Instant::now();
        let mut granted_at = |now| (0..100).filter(|_| limiter.spend(second, now)).count();
        assert_eq!(granted_at(start), 5);
        assert_eq!(granted_at(start + 2 * second), 2);
        assert_eq!(granted_at(start + 1_000 * second), 5);
    }
}
