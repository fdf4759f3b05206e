//! A rate limit that allows a burst.

use std::time::Duration;

use tokio::time::Instant;

/// Costs are times, and real time pays them off.
pub struct Budget {
    paid_off_at: Instant,
    most_debt: Duration,
}

impl Budget {
    pub fn new(most_debt: Duration) -> Self {
        Self { paid_off_at: Instant::now(), most_debt }
    }

    /// Whether the cost could be afforded. If not, nothing is spent.
    pub fn spend(&mut self, cost: Duration, now: Instant) -> bool {
        let paid_off_at = self.paid_off_at.max(now) + cost;
        let is_affordable = paid_off_at <= now + self.most_debt;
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
        let mut budget = Budget::new(5 * second);
        let start = Instant::now();
        let mut granted_at = |now| (0..100).filter(|_| budget.spend(second, now)).count();
        assert_eq!(granted_at(start), 5);
        assert_eq!(granted_at(start + 2 * second), 2);
        assert_eq!(granted_at(start + 1_000 * second), 5);
    }
}
