//! How counters have grown. A history takes a step only when its counter changes.

use std::collections::{BTreeMap, HashSet};

use nodewell_proto::{Check, Facts, History, HistoryStep};

/// Changes that are closer together than the window divided by this are one step, which bounds a
/// history.
pub(crate) const STEPS_PER_WINDOW: i64 = 24;
/// How many samples pass between searches for the histories of subjects that are gone.
const SAMPLES_BETWEEN_SWEEPS: u64 = 360;
const STARTING_SECONDS: u64 = 300;
const SETTLED_SECONDS: u64 = 6 * 3600;

#[derive(Default)]
pub(crate) struct Histories {
    pub boot_id: String,
    pub by_key: BTreeMap<String, History>,
    now: i64,
    booted_at: Option<i64>,
    samples: u64,
}

/// A counter's growth within a window.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Growth {
    /// The growth that was observed.
    pub seen: u64,
    /// The window's pro rata share of the count from before the first reading, if that count's age
    /// is known.
    pub before: Option<u64>,
    /// How much of the window was watched.
    pub watched_seconds: u64,
    /// How long the counter had run at the first reading, if that is known.
    age_at_first_look: u64,
}

impl Growth {
    /// What was seen, and the likely share of what came before.
    pub fn recent(self) -> u64 {
        self.seen.saturating_add(self.before.unwrap_or(0))
    }

    /// Like `recent`, for a counter that grows while a device starts. For some hours after boot,
    /// the count from before the first reading is included only if it exceeds `start_explains`.
    pub fn recent_beyond_start(self, start_explains: u64) -> u64 {
        let counts = match self.age_at_first_look {
            0..STARTING_SECONDS => false,
            STARTING_SECONDS..SETTLED_SECONDS => self.before > Some(start_explains),
            _ => true,
        };
        if counts { self.recent() } else { self.seen }
    }
}

pub(crate) fn key(id: &str, identity: &str, counter: &str) -> String {
    [id, identity, counter].join("|")
}

impl Histories {
    /// Gives whether the host has rebooted since the last sample.
    pub fn begin(&mut self, facts: &Facts, now: f64) -> bool {
        self.now = now as i64;
        self.booted_at =
            facts.uptime_seconds.map(|uptime| self.now.saturating_sub_unsigned(uptime));
        let boot_id = facts.host.as_ref().map_or("", |host| &host.boot_id);
        if boot_id.is_empty() || boot_id == self.boot_id {
            return false;
        }
        let has_rebooted = !self.boot_id.is_empty();
        if has_rebooted {
            self.by_key.retain(|_, history| !history.per_boot);
        }
        boot_id.clone_into(&mut self.boot_id);
        has_rebooted
    }

    pub fn follow(&mut self, key: String, value: u64, per_boot: bool, window: u64) -> Growth {
        let (now, window) = (self.now, window as i64);
        let step = HistoryStep { at_unix: now, value };
        let zero_at_unix = self.booted_at.filter(|_| per_boot);
        let history =
            self.by_key.entry(key).or_insert(History { steps: vec![step], per_boot, zero_at_unix });
        // The clock was set back between two runs of the agent.
        history.steps.iter_mut().for_each(|step| step.at_unix = step.at_unix.min(now));
        match history.steps.as_mut_slice() {
            [.., last] if last.value == value => {}
            [_, .., last]
                if last.value < value && now - last.at_unix < window / STEPS_PER_WINDOW =>
            {
                last.value = value
            }
            [.., last] if last.value < value => history.steps.push(step),
            // The counter went down, so nothing is known of the time before.
            _ => *history = History { steps: vec![step], per_boot, zero_at_unix: None },
        }
        let start = now - window;
        while history.steps.get(1).is_some_and(|next| next.at_unix <= start) {
            history.steps.remove(0);
        }
        let first = history.steps[0];
        let unwatched = first.at_unix.saturating_sub(start).max(0);
        let share = |zero_at: i64| {
            (unwatched as f64 / first.at_unix.saturating_sub(zero_at).max(1) as f64).min(1.0)
        };
        Growth {
            seen: value.saturating_sub(first.value),
            before: match history.zero_at_unix {
                Some(zero_at) => Some((first.value as f64 * share(zero_at)) as u64),
                None => (unwatched == 0).then_some(0),
            },
            watched_seconds: (window - unwatched).unsigned_abs(),
            age_at_first_look: history
                .zero_at_unix
                .map_or(0, |zero_at| first.at_unix.abs_diff(zero_at)),
        }
    }

    /// The most that a number has been, this time included.
    pub fn peak(&mut self, key: String, value: u64, per_boot: bool) -> u64 {
        let history = self.by_key.entry(key).or_insert(History { per_boot, ..History::default() });
        if history.steps.last().is_none_or(|peak| peak.value < value) {
            history.steps = vec![HistoryStep { at_unix: self.now, value }];
        }
        history.steps.last().map_or(value, |peak| peak.value)
    }

    pub fn steps(&self, key: &str) -> &[HistoryStep] {
        self.by_key.get(key).map_or(&[], |history| &history.steps)
    }

    pub fn forget_all_but(&mut self, checks: &[Check]) {
        self.samples += 1;
        if self.samples.is_multiple_of(SAMPLES_BETWEEN_SWEEPS) {
            let kept: HashSet<_> = checks.iter().map(Check::key).collect();
            let owner = |key: &str| {
                key.rsplit_once('|')
                    .and_then(|(check, _)| check.split_once('|'))
                    .is_some_and(|it| kept.contains(&it))
            };
            self.by_key.retain(|key, _| owner(key));
        }
    }

    /// Of two histories of one counter, the one that goes further back is kept.
    pub fn restore(&mut self, boot_id: String, histories: BTreeMap<String, History>) {
        if self.boot_id.is_empty() {
            self.boot_id.clone_from(&boot_id);
        }
        let began = |history: &History| history.steps.first().map_or(i64::MAX, |step| step.at_unix);
        for (key, history) in histories {
            let is_older = self.by_key.get(&key).is_none_or(|own| began(&history) <= began(own));
            if is_older && (!history.per_boot || boot_id == self.boot_id) {
                self.by_key.insert(key, history);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use nodewell_proto::Host;

    use super::*;

    const HOUR: u64 = 3600;

    fn follow(histories: &mut Histories, boot_id: &str, now: u64, value: u64) -> Growth {
        let host = Some(Host { boot_id: boot_id.into(), ..Host::default() });
        histories.begin(&Facts { host, uptime_seconds: Some(now), ..Facts::default() }, now as f64);
        histories.follow("counter".into(), value, true, HOUR)
    }

    #[test]
    fn growth_leaves_the_window() {
        let histories = &mut Histories::default();
        assert_eq!(follow(histories, "a", 0, 5).seen, 0);
        assert_eq!(follow(histories, "a", 600, 8).seen, 3);
        assert_eq!(follow(histories, "a", 599 + HOUR, 8).seen, 3);
        assert_eq!(follow(histories, "a", 600 + HOUR, 8).seen, 0);
    }

    #[test]
    fn a_step_back_or_a_reboot_gives_no_growth() {
        let histories = &mut Histories::default();
        follow(histories, "a", 0, 500);
        assert_eq!(follow(histories, "a", 10, 20).seen, 0);
        assert_eq!(follow(histories, "a", 20, 21).seen, 1);
        assert_eq!(follow(histories, "b", 30, 900).seen, 0);
    }

    #[test]
    fn a_count_from_before_the_first_look_is_spread_over_the_uptime() {
        assert_eq!(follow(&mut Histories::default(), "a", 100 * HOUR, 700).before, Some(7));
        assert_eq!(follow(&mut Histories::default(), "a", 60, 700).before, Some(700));
    }

    #[test]
    fn a_counter_that_never_rests_has_a_bounded_history() {
        let histories = &mut Histories::default();
        for second in 0..10 * HOUR {
            follow(histories, "a", second, second);
        }
        assert!(histories.steps("counter").len() <= STEPS_PER_WINDOW as usize + 2);
    }
}
