//! Which alerts go into the next post, when the receiver has objected to a body. Pure.
//!
//! A receiver that objects to everything is broken, and every alert waits for it. One that objects
//! to a single alert must not hold up the rest for ever. So an alert is given up only when it is
//! rejected again after the receiver has taken a later one.

use std::collections::BTreeSet;
use std::ops::Range;

/// How often the oldest alert is rejected before a later one is tried out of its order.
const REJECTIONS_BEFORE_PROBE: usize = 3;

#[derive(Default)]
pub struct Retry {
    /// Alerts up to this id were in a post that was rejected, and go one at a time.
    singly_through: i64,
    /// How many posts of one alert were rejected since the oldest alert became the oldest.
    rejections: usize,
    /// Later alerts that the receiver has taken.
    taken: BTreeSet<i64>,
}

/// In each call, `waiting` holds the ids of the alerts after the webhook's cursor, oldest first.
impl Retry {
    /// The part of `waiting` to post.
    pub fn choose(&self, waiting: &[i64]) -> Range<usize> {
        if waiting.first().is_none_or(|oldest| *oldest > self.singly_through) {
            return 0..waiting.len();
        }
        let is_probe = waiting.len() > 1
            && self.rejections >= REJECTIONS_BEFORE_PROBE
            && self.rejections % 2 == 1
            && !self.took_later_than(waiting[0]);
        // Probes start at the newest, which is the least like the oldest.
        let probes = self.rejections.saturating_sub(REJECTIONS_BEFORE_PROBE) / 2;
        let index = if is_probe { waiting.len() - 1 - probes % (waiting.len() - 1) } else { 0 };
        index..index + 1
    }

    /// Returns the new cursor, if it moves.
    pub fn accepted(&mut self, waiting: &[i64], posted: Range<usize>) -> Option<i64> {
        if posted.start > 0 {
            self.taken.insert(waiting[posted.start]);
            self.singly_through = self.singly_through.max(waiting[posted.start]);
            return None;
        }
        self.pass(waiting, posted.end)
    }

    /// Returns the new cursor if the oldest alert is given up.
    pub fn rejected(&mut self, waiting: &[i64], posted: Range<usize>) -> Option<i64> {
        let last = *waiting[posted.clone()].last()?;
        if posted == (0..1) && self.took_later_than(last) {
            return self.pass(waiting, 1);
        }
        if posted.start == 0 {
            self.singly_through = self.singly_through.max(last);
        }
        self.rejections += usize::from(posted.len() == 1);
        None
    }

    fn took_later_than(&self, id: i64) -> bool {
        self.taken.last().is_some_and(|last| *last > id)
    }

    /// Moves past the first `count`, and past those after them that were taken already.
    fn pass(&mut self, waiting: &[i64], count: usize) -> Option<i64> {
        self.rejections = 0;
        let taken = waiting[count..].iter().take_while(|id| self.taken.remove(id)).count();
        waiting[..count + taken].last().copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Offers the alerts 1 to 5, and gives those that were taken, in their order.
    fn deliver(takes: impl Fn(usize, &[i64]) -> bool) -> Vec<i64> {
        let (mut retry, mut cursor, mut taken) = (Retry::default(), 0, Vec::new());
        for attempt in 0..200 {
            let waiting: Vec<i64> = (cursor + 1..=5).collect();
            let posted = retry.choose(&waiting);
            let moved = if takes(attempt, &waiting[posted.clone()]) {
                taken.extend(&waiting[posted.clone()]);
                retry.accepted(&waiting, posted)
            } else {
                retry.rejected(&waiting, posted)
            };
            cursor = moved.unwrap_or(cursor);
        }
        assert_eq!(cursor, 5);
        taken
    }

    #[test]
    fn a_receiver_that_rejects_all_for_a_time_gets_each_alert_once() {
        for outage in 0..50 {
            let mut taken = deliver(|attempt, _| attempt >= outage);
            taken.sort_unstable();
            assert_eq!(taken, [1, 2, 3, 4, 5], "{outage}");
        }
    }

    #[test]
    fn a_post_that_is_too_large_goes_in_parts_and_in_order() {
        assert_eq!(deliver(|_, post| post.len() == 1), [1, 2, 3, 4, 5]);
    }

    #[test]
    fn only_the_alerts_that_a_working_receiver_rejects_are_given_up() {
        let mut taken = deliver(|_, post| !post.contains(&2) && !post.contains(&3));
        taken.sort_unstable();
        assert_eq!(taken, [1, 4, 5]);
    }
}
