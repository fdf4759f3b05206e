//! Ends a check, and works out its grade from its faults, its earlier faults and the
//! acknowledgements.

use nodewell_proto::{Fault, Gauge, GaugeKind, Grade, Unread};

use super::{CheckBuilder, Lapse};
use crate::faults;

/// The fault of a device that has vanished. The inventory raises it anew in each sample.
pub(crate) const GONE: &str = "gone_since_unix";
/// The fault of a check that was measured, and no longer is.
pub(crate) const UNMEASURED: &str = "unmeasured";

/// A check's result if it has no fault and no doubt.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Pass,
    Skip,
    /// Nothing was read, for the reason given. Earlier faults stay.
    Unseen(&'static str),
}

impl CheckBuilder<'_, '_> {
    /// `summary` is what the check says if nothing is wrong. With no measurement it is unknown.
    pub fn finish(mut self, summary: impl Into<String>) {
        if !self.is_measured && self.check.faults.is_empty() {
            self.doubt("nothing was measured", "Look at the kernel log for its driver.");
        }
        self.end(Outcome::Pass, summary.into());
    }

    /// Ends a check that had nothing to judge, unless it has a fault or a doubt after all.
    pub fn skip(self, summary: impl Into<String>) {
        self.end(Outcome::Skip, summary.into());
    }

    /// As `skip`, but the faults that it had when it was awake stay.
    pub fn asleep(self, summary: impl Into<String>) {
        self.end(Outcome::Unseen("it is asleep now"), summary.into());
    }

    /// Ends the check of a subject that is no longer there. The faults that it had stay.
    pub fn vanished(self) {
        self.end(Outcome::Unseen("it is not there now"), String::new());
    }

    /// Ends a check whose measure could not be read.
    pub fn unknown(mut self, why: Option<&Unread>) {
        self.unread(why);
        self.doubt("not read", "Look at the kernel log for its driver.");
        self.end(Outcome::Skip, String::new());
    }

    /// Ends a check that stands for a list that could not be read.
    pub fn unlisted(mut self, why: Option<&Unread>) {
        self.lapse = Lapse::WarnsForList;
        self.unknown(why);
    }

    fn end(mut self, outcome: Outcome, summary: String) {
        let key = faults::key(&self.check);
        if let Some(ignore) = self.context.ignores.iter().find(|it| it.matches(&self.check)) {
            self.context.state.faults.forget(&key);
            self.check.faults.clear();
            return self.push(
                Grade::Skip,
                format!("switched off: {}", ignore.reason),
                String::new(),
            );
        }
        self.add_logged_faults();
        self.notice_lapse(&key);
        self.complete_faults();
        let held = self.hold_earlier_faults(&key, outcome);
        self.end_episodes(outcome);
        self.context.state.faults.remember(&key, &self.check);

        for (fault, remark) in self.check.faults.iter_mut().rev().zip(held.iter().rev()) {
            fault.summary = format!("{} ({remark})", fault.summary);
            self.check.evidence.extend(fault.value.clone().map(|value| (fault.key.clone(), value)));
        }
        self.check.faults.sort_by_key(|it| (std::cmp::Reverse(it.grade()), it.key == UNMEASURED));
        if self.check.advises_replacement() {
            self.note("replace", true);
        } else {
            self.label.clear();
        }
        let (known, new): (Vec<_>, Vec<_>) =
            self.check.faults.iter().partition(|it| it.acknowledged);
        let joined = |faults: &[&Fault]| {
            let summaries = faults.iter().map(|fault| &*fault.summary);
            summaries.collect::<Vec<_>>().join("; ")
        };
        let (grade, summary, advice) = match (new.first(), self.doubt.take()) {
            (Some(worst), _) => (worst.grade(), joined(&new), worst.advice.clone() + &self.label),
            (_, Some((summary, advice))) => (Grade::Unknown, summary, advice),
            _ if !known.is_empty() => {
                (Grade::Pass, format!("acknowledged: {}", joined(&known)), String::new())
            }
            _ if outcome == Outcome::Pass => (Grade::Pass, summary, String::new()),
            // A subject that has vanished has a check only for as long as it has a fault.
            _ if summary.is_empty() => return,
            _ => (Grade::Skip, summary, String::new()),
        };
        self.push(grade, summary, advice);
    }

    fn push(mut self, grade: Grade, summary: String, advice: String) {
        (self.check.grade, self.check.summary, self.check.advice) = (grade.into(), summary, advice);
        self.context.checks.push(self.check);
    }

    /// Raises a warning if a source that used to work has stopped, so that this is not a silent
    /// `unknown`.
    fn notice_lapse(&mut self, key: &str) {
        let is_booting = self.context.is_booting();
        let measured = &mut self.context.state.faults.measured;
        let is_due = |in_this_boot: &bool| *in_this_boot || !is_booting;
        let has_lapsed = match (self.lapse, &self.doubt) {
            (Lapse::Harmless, _) => return,
            (_, None) => {
                if self.is_measured && measured.get(key) != Some(&true) {
                    measured.insert(key.to_owned(), true);
                }
                false
            }
            (Lapse::Certain, _) => true,
            (Lapse::Warns, _) => measured.get(key).is_some_and(is_due),
            (Lapse::WarnsForList, _) => {
                let of_id = format!("{}|", self.check.id);
                measured.iter().any(|(key, when)| key.starts_with(&of_id) && is_due(when))
            }
        };
        let has_lasted = self.lasts(UNMEASURED, has_lapsed) || self.lapse == Lapse::Certain;
        if let Some((why, advice)) = self.doubt.clone().filter(|_| has_lapsed && has_lasted) {
            self.fault(Grade::Warn, UNMEASURED, format!("no longer measured: {why}"), advice);
        }
    }

    /// Fills in each fault's value, kind, boot and episode, and marks it if an acknowledgement
    /// covers it.
    fn complete_faults(&mut self) {
        for mut fault in std::mem::take(&mut self.check.faults) {
            let gauge = self.check.gauges.iter().find(|gauge| gauge.key == fault.key);
            let kind = gauge.map(Gauge::kind);
            fault.set_kind(kind.unwrap_or_default());
            fault.recurring |= matches!(kind, Some(GaugeKind::Level | GaugeKind::Reserve));
            fault.value = self.check.evidence.get(&fault.key).cloned();
            if fault.latched || kind == Some(GaugeKind::BootCounter) {
                fault.boot_id.clone_from(&self.context.state.histories.boot_id);
            }
            let episodes = &self.context.state.faults.episodes;
            fault.episode = episodes.get(&self.history_key(&fault.key)).copied().unwrap_or(0);
            fault.acknowledged = self.acknowledged().any(|known| fault.is_within(known));
            self.check.faults.push(fault);
        }
    }

    /// Appends each earlier fault that nothing has shown to be over, and gives a remark on each.
    fn hold_earlier_faults(&mut self, key: &str, outcome: Outcome) -> Vec<String> {
        let mut remarks = Vec::new();
        for fault in self.context.state.faults.of(key).to_vec() {
            if [GONE, UNMEASURED].contains(&&*fault.key)
                || self.check.fault(&fault.key).is_some()
                || self.acknowledged().any(|known| fault.is_within(known))
            {
                continue;
            }
            remarks.push(match outcome {
                _ if fault.latched && fault.boot_id != self.context.state.histories.boot_id => {
                    "before a reboot, which does not mend it".to_owned()
                }
                _ if self.lasting == Some(&*fault.key) => {
                    "its record is gone, which does not mend it".to_owned()
                }
                _ if self.has_looked_for(&fault.key) => continue,
                _ if self.is_log_read_for(&fault.key) == Some(false) => {
                    "the kernel's log is not read now".to_owned()
                }
                Outcome::Unseen(why) => format!("when last measured; {why}"),
                _ if self.doubt.is_some() => "when last measured; it cannot be read now".to_owned(),
                _ => continue,
            });
            self.check.faults.push(Fault { acknowledged: false, ..fault });
        }
        remarks
    }

    /// Starts a new episode for each acknowledged fault that is measured to be over, so that its
    /// return alarms again.
    fn end_episodes(&mut self, outcome: Outcome) {
        let is_wholly_measured = outcome == Outcome::Pass && self.doubt.is_none();
        let is_over = |known: &&Fault| {
            self.check.fault(&known.key).is_none()
                && self
                    .is_log_read_for(&known.key)
                    .unwrap_or(is_wholly_measured || self.has_looked_for(&known.key))
        };
        let next = |known: &Fault| (self.history_key(&known.key), known.episode.saturating_add(1));
        for (key, next) in self.acknowledged().filter(is_over).map(next).collect::<Vec<_>>() {
            let episode = self.context.state.faults.episodes.entry(key).or_default();
            *episode = next.max(*episode);
        }
    }

    fn has_looked_for(&self, key: &str) -> bool {
        self.is_log_read_for(key)
            .unwrap_or(self.check.evidence.contains_key(key) || self.ruled_out.contains(&key))
    }

    fn acknowledged(&self) -> impl Iterator<Item = &Fault> {
        let own = self.context.acknowledgements.iter().filter(|it| it.key() == self.check.key());
        own.flat_map(|acknowledgement| &acknowledgement.faults)
    }
}
