//! Time that stays right when the wall clock is stepped.
//!
//! These types are for times that are stored. Anything else uses `Instant`.

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// Two readings of a sound clock may be used out of order by this much.
const MAX_SKEW: SignedDuration = SignedDuration::from_secs(2);
/// A jump ahead, or a downtime, of up to this much is trusted at once.
const MAX_TRUSTED_JUMP: Duration = Duration::from_hours(1);
/// A larger jump is trusted once the aggregator has run with it for this long.
const JUMP_PROBATION: Duration = Duration::from_hours(7 * 24);

/// A stored wait. Setting the clock back does not make it last longer than its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    pub since: Timestamp,
    pub until: Timestamp,
}

/// Notices when the wall clock is set.
#[derive(Default)]
pub struct StepDetector {
    last: Option<(Timestamp, Instant)>,
}

impl Wait {
    pub fn new(now: Timestamp, length: Duration) -> Self {
        Self { since: now, until: now.checked_add(length).unwrap_or(Timestamp::MAX) }
    }

    /// A wait that seems not to have begun is over,
    /// since the clock was set back by an unknown amount.
    pub fn is_over(&self, now: Timestamp) -> bool {
        now >= self.until || self.since.duration_since(now) > MAX_SKEW
    }

    pub fn remaining(&self, now: Timestamp) -> Duration {
        if self.is_over(now) {
            Duration::ZERO
        } else {
            self.until.duration_since(now).unsigned_abs()
        }
    }
}

/// The clock by which retention measures age.
/// It follows the wall clock, but distrusts a jump ahead.
///
/// Its owner stores it after each use, so that a jump during a downtime is noticed too.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RetentionClock {
    believed: Option<Timestamp>,
    doubted_for: Duration,
    #[serde(skip)]
    last_read: Option<Instant>,
}

impl RetentionClock {
    /// Starts a clock for data that has no stored one.
    /// `last_write` is the newest time in that data.
    pub fn starting_at(last_write: Timestamp) -> Self {
        Self { believed: Some(last_write), ..Self::default() }
    }

    /// The result is never later than the wall clock.
    pub fn now(&mut self) -> Timestamp {
        let instant = Instant::now();
        let elapsed = self.last_read.replace(instant).map_or(Duration::ZERO, |last| instant - last);
        self.advance(Timestamp::now(), elapsed)
    }

    /// As [`Self::now`], for pure code. `elapsed` is monotonic time since the last call.
    pub fn advance(&mut self, wall: Timestamp, elapsed: Duration) -> Timestamp {
        let expected =
            self.believed.and_then(|last| last.checked_add(elapsed).ok()).unwrap_or(wall);
        let has_jumped =
            wall > expected && wall.duration_since(expected).unsigned_abs() > MAX_TRUSTED_JUMP;
        self.doubted_for += elapsed;
        if has_jumped && self.doubted_for < JUMP_PROBATION {
            return *self.believed.insert(expected);
        }
        self.doubted_for = Duration::ZERO;
        *self.believed.insert(wall)
    }
}

impl StepDetector {
    /// The wall clock, and the step that it has made since the last reading.
    pub fn read(&mut self) -> (Timestamp, Option<SignedDuration>) {
        let (wall, instant) = (Timestamp::now(), Instant::now());
        let step = self.last.replace((wall, instant)).and_then(|(last_wall, last_instant)| {
            Some(wall.duration_since(last_wall.checked_add(instant - last_instant).ok()?))
        });
        (wall, step.filter(|step| step.abs() > MAX_SKEW))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: Duration = Duration::from_hours(24);

    fn day(number: u32) -> Timestamp {
        Timestamp::UNIX_EPOCH + DAY * number
    }

    #[test]
    fn a_wait_ends_at_its_time_or_when_the_clock_goes_back() {
        let wait = Wait::new(day(100), DAY * 2);
        let left = [99, 100, 101, 102].map(|number| wait.remaining(day(number)));
        assert_eq!(left, [Duration::ZERO, DAY * 2, DAY, Duration::ZERO]);
    }

    #[test]
    fn a_jump_ahead_is_trusted_only_after_a_week() {
        let mut clock = RetentionClock::default();
        assert_eq!(clock.advance(day(10), Duration::ZERO), day(10));
        assert_eq!(clock.advance(day(111), DAY), day(11));
        assert_eq!(clock.advance(day(12), DAY), day(12));

        let stored = serde_json::to_string(&clock).unwrap();
        let mut clock: RetentionClock = serde_json::from_str(&stored).unwrap();
        assert_eq!(clock.advance(day(500), Duration::ZERO), day(12));
        assert_eq!(clock.advance(day(506), DAY * 6), day(18));
        assert_eq!(clock.advance(day(507), DAY), day(507));
        assert_eq!(clock.advance(day(3), DAY), day(3));
    }
}
