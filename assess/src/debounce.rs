//! Keeps a grade from flapping: a new one must be measured several times in a row.

use std::collections::HashMap;

use nodewell_proto::Grade;

/// Holds only the measures that alarm, or are about to.
#[derive(Default)]
pub(crate) struct Debouncer {
    by_key: HashMap<String, Pending>,
    has_sampled: bool,
    is_extra: bool,
}

struct Pending {
    shown: Grade,
    /// How many samples in a row have been worse than what is shown, or if negative, better.
    streak: i64,
    is_fresh: bool,
    /// The worst reading of a level since its alarm began, and whether the level has come back.
    cause: Option<(f64, bool)>,
}

impl Debouncer {
    pub fn shown(&self, key: impl FnOnce() -> String) -> Grade {
        if self.by_key.is_empty() {
            return Grade::Pass;
        }
        self.by_key.get(&key()).map_or(Grade::Pass, |pending| pending.shown)
    }

    /// The first sample is believed at once: it is all that a one-shot report has.
    pub fn settle(&mut self, key: impl FnOnce() -> String, measured: Grade, samples: u32) -> Grade {
        if measured == Grade::Pass && self.by_key.is_empty() {
            return Grade::Pass;
        }
        let fresh = Pending { shown: Grade::Pass, streak: 0, is_fresh: true, cause: None };
        let pending = self.by_key.entry(key()).or_insert(fresh);
        pending.is_fresh = true;
        if self.is_extra && samples > 1 && self.has_sampled {
            return pending.shown;
        }
        let direction = measured.cmp(&pending.shown) as i64;
        pending.streak = if pending.streak.signum() == direction {
            pending.streak + direction
        } else {
            direction
        };
        if pending.streak.abs() >= samples.into() || !self.has_sampled {
            (pending.shown, pending.streak) = (measured, 0);
        }
        pending.shown
    }

    /// `reached` is the grade of this reading by itself, and `worse` picks the worse of two.
    pub fn note_reading(
        &mut self,
        key: &str,
        value: f64,
        reached: Grade,
        worse: fn(f64, f64) -> f64,
    ) {
        let Some(pending) = self.by_key.get_mut(key) else { return };
        let worst = pending.cause.map_or(value, |(worst, _)| worse(worst, value));
        pending.cause = Some((worst, reached < pending.shown));
    }

    pub fn cause(&self, key: impl FnOnce() -> String) -> Option<f64> {
        if self.by_key.is_empty() {
            return None;
        }
        let pending = self.by_key.get(&key()).filter(|it| it.shown.is_alarm())?;
        pending.cause.filter(|(_, is_past)| *is_past).map(|(worst, _)| worst)
    }

    /// Skips debouncing for one sample, since an earlier process already confirmed the restored
    /// faults.
    pub fn trust_next_sample(&mut self) {
        self.has_sampled = false;
    }

    /// The next sample counts towards no streak.
    pub fn pause_for_a_sample(&mut self) {
        self.is_extra = true;
    }

    /// An alarm outlasts a sample in which it could not be measured. A streak towards one does not.
    pub fn end_sample(&mut self) {
        (self.has_sampled, self.is_extra) = (true, false);
        self.by_key.retain(|_, pending| {
            let was_measured = std::mem::take(&mut pending.is_fresh);
            pending.shown != Grade::Pass || (was_measured && pending.streak != 0)
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_extra_sample_neither_confirms_a_breach_nor_ends_its_streak() {
        let mut debouncer = Debouncer::default();
        debouncer.end_sample();
        let mut sample = |is_extra, measured, samples| {
            if is_extra {
                debouncer.pause_for_a_sample();
            }
            let shown = debouncer.settle(String::new, measured, samples);
            debouncer.end_sample();
            shown
        };
        let (pass, warn) = (Grade::Pass, Grade::Warn);
        for (is_extra, measured) in
            [(false, warn), (true, warn), (true, warn), (false, warn), (true, pass)]
        {
            assert_eq!(sample(is_extra, measured, 3), pass);
        }
        assert_eq!(sample(false, warn, 3), warn);
        assert_eq!(sample(true, Grade::Fail, 1), Grade::Fail);
    }
}
