//! A check that has failed does not get better by becoming unreadable.

use nodewell_proto::{Acknowledgement, Check, Facts, Grade};

use crate::draft::{FAULTS_KEY, is_covered};
use crate::rules;

#[derive(Default)]
pub(crate) struct Failures {
    /// As last measured.
    pub checks: Vec<Check>,
}

impl Failures {
    pub fn hold(
        &mut self,
        checks: &mut Vec<Check>,
        facts: &Facts,
        acknowledgements: &[Acknowledgement],
    ) {
        let earlier = std::mem::take(&mut self.checks);
        for check in checks.iter().filter(|check| check.grade() == Grade::Fail) {
            // The evidence changes in every sample, and would have the memory saved each time.
            let same =
                earlier.iter().find(|it| it.key() == check.key() && it.summary == check.summary);
            self.checks.push(same.unwrap_or(check).clone());
        }
        for failure in earlier {
            if is_acknowledged(&failure, acknowledgements) || is_over(&failure, facts) {
                continue;
            }
            let may_be_unlisted =
                || facts.unlisted.iter().any(|it| rules::unlisted_hides(it.class(), &failure.id));
            match checks.iter_mut().find(|check| check.key() == failure.key()) {
                Some(check) if cannot_tell(check, &failure) => *check = held(&failure),
                None if may_be_unlisted() => checks.push(held(&failure)),
                _ => continue,
            }
            self.checks.push(failure);
        }
    }

    pub fn restore(&mut self, failures: Vec<Check>) {
        for failure in failures {
            if !self.checks.iter().any(|own| own.key() == failure.key()) {
                self.checks.push(failure);
            }
        }
    }
}

/// Whether a check says nothing of what failed. A warning may rest on another sign altogether.
fn cannot_tell(check: &Check, failure: &Check) -> bool {
    if check.grade() != Grade::Warn {
        return check.grade() == Grade::Unknown;
    }
    // A flag that is missing has cleared, but a gauge is there whenever it was read.
    let worst = failure.text(FAULTS_KEY).and_then(|faults| faults.split(' ').next());
    let has_lost_its_gauge = worst.is_some_and(|key| {
        failure.gauges.iter().any(|gauge| gauge.key == key) && !check.evidence.contains_key(key)
    });
    let has_lost_smart =
        check.text("source") == Some("sysfs") && failure.text("source") != Some("sysfs");
    has_lost_its_gauge || has_lost_smart
}

/// A disk that is back stays unknown where SMART cannot be read, yet its return was measured.
fn is_over(failure: &Check, facts: &Facts) -> bool {
    let mut disks = facts.disks.iter().filter(|disk| disk.identity == failure.identity);
    match failure.text(FAULTS_KEY) {
        // The inventory fails it anew for as long as it is gone.
        Some("gone_since_unix") => true,
        Some("state") => disks.any(|disk| matches!(disk.state.as_str(), "running" | "live")),
        _ => false,
    }
}

fn held(failure: &Check) -> Check {
    Check {
        summary: format!("{} (when last measured; it cannot be read now)", failure.summary),
        // Old numbers must not enter the history as new ones.
        gauges: Vec::new(),
        ..failure.clone()
    }
}

/// An acknowledgement of an earlier, smaller fault does not count.
fn is_acknowledged(failure: &Check, acknowledgements: &[Acknowledgement]) -> bool {
    let faults = failure.text(FAULTS_KEY).unwrap_or_default();
    acknowledgements.iter().any(|it| {
        (&*it.check_id, &*it.identity) == failure.key()
            && it.grade() == Grade::Fail
            && faults.split(' ').all(|measure| is_covered(failure, measure, it))
    })
}
