//! Whether the store works for the aggregator, and for pods. Runs do not wait for a store that is
//! down.

use std::time::{Duration, Instant};

/// A single pod's failure may be the fault of its node.
const MAX_POD_FAILURES: u32 = 3;
const POD_PAUSE: Duration = Duration::from_mins(5);

#[derive(Default)]
pub struct Health {
    /// Why the aggregator's last request failed. Only a probe that passes clears it.
    pub outage: Option<String>,
    /// How many pods have failed in a row, with the time and the reason of the last.
    pod_failures: Option<(u32, Instant, String)>,
}

impl Health {
    pub fn pod_succeeded(&mut self) {
        self.pod_failures = None;
    }

    pub fn pod_failed(&mut self, why: String, now: Instant) {
        let before = self.pod_failures.as_ref().map_or(0, |(count, ..)| *count);
        self.pod_failures = Some((before.saturating_add(1), now, why));
    }

    pub fn lets_pods_try(&self, now: Instant) -> bool {
        self.outage.is_none() && self.failing_pods().is_none_or(|(last, _)| now >= last + POD_PAUSE)
    }

    pub fn alarm(&self) -> Option<String> {
        let outage = self.outage.as_ref().map(|why| {
            format!(
                "the store fails, so runs go cold, new artifacts stay on the aggregator's disk, \
                 and runs that need stored ones end as `error`: {why}"
            )
        });
        outage.or(self.failing_pods().map(|(_, why)| {
            format!("pods cannot use the store, so their bytes pass through the aggregator: {why}")
        }))
    }

    fn failing_pods(&self) -> Option<(Instant, &str)> {
        let (count, last, why) = self.pod_failures.as_ref()?;
        (*count >= MAX_POD_FAILURES).then_some((*last, why))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_failures_in_a_row_raise_the_alarm_and_pods_try_again_later() {
        let (mut health, now) = (Health::default(), Instant::now());
        for _ in 0..2 {
            health.pod_succeeded();
            (1..MAX_POD_FAILURES).for_each(|_| health.pod_failed("refused".into(), now));
            assert!(health.alarm().is_none() && health.lets_pods_try(now));
        }
        health.pod_failed("refused".into(), now);
        assert!(health.alarm().unwrap().ends_with(": refused") && !health.lets_pods_try(now));
        assert!(health.lets_pods_try(now + POD_PAUSE));
    }
}
