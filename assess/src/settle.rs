//! Keeps a grade from flapping: a new one must be measured several times in a row.

use std::collections::HashMap;

use nodewell_proto::Grade;

/// Holds only the measures that alarm, or are about to.
#[derive(Default)]
pub(crate) struct Settler {
    by_key: HashMap<String, Settling>,
    has_sampled: bool,
}

struct Settling {
    shown: Grade,
    /// How many samples in a row have been worse than what is shown, or if negative, better.
    streak: i64,
    is_fresh: bool,
}

impl Settler {
    pub fn shown(&self, key: impl FnOnce() -> String) -> Grade {
        if self.by_key.is_empty() {
            return Grade::Pass;
        }
        self.by_key.get(&key()).map_or(Grade::Pass, |settling| settling.shown)
    }

    /// The first sample is believed at once: it is all that a one-shot report has.
    pub fn settle(&mut self, key: impl FnOnce() -> String, measured: Grade, samples: u32) -> Grade {
        if measured == Grade::Pass && self.by_key.is_empty() {
            return Grade::Pass;
        }
        let fresh = Settling { shown: Grade::Pass, streak: 0, is_fresh: true };
        let settling = self.by_key.entry(key()).or_insert(fresh);
        let direction = measured.cmp(&settling.shown) as i64;
        settling.streak = if settling.streak.signum() == direction {
            settling.streak + direction
        } else {
            direction
        };
        if settling.streak.abs() >= samples.into() || !self.has_sampled {
            (settling.shown, settling.streak) = (measured, 0);
        }
        settling.is_fresh = true;
        settling.shown
    }

    /// An alarm outlasts a sample in which it could not be measured. A streak towards one does not.
    pub fn end_sample(&mut self) {
        self.has_sampled = true;
        self.by_key.retain(|_, settling| {
            let was_measured = std::mem::take(&mut settling.is_fresh);
            settling.shown != Grade::Pass || (was_measured && settling.streak != 0)
        });
    }
}
