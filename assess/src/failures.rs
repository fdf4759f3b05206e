//! A check that has failed does not get better by becoming unreadable.

use nodewell_proto::{Acknowledgement, Check, Facts, Grade};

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
        for failure in earlier.into_iter().filter(|it| !is_acknowledged(it, acknowledgements)) {
            let may_be_unlisted =
                || facts.unlisted.iter().any(|it| rules::unlisted_hides(it.class(), &failure.id));
            match checks.iter_mut().find(|check| check.key() == failure.key()) {
                Some(check) if check.grade() == Grade::Unknown => *check = held(&failure),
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
    let faults = failure.text(crate::draft::FAULTS_KEY).unwrap_or_default();
    acknowledgements.iter().any(|it| {
        (&*it.check_id, &*it.identity) == failure.key()
            && it.grade() == Grade::Fail
            && faults.split(' ').all(|measure| crate::draft::is_covered(failure, measure, it))
    })
}
