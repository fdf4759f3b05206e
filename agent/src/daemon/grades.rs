//! Finds the grade changes between two samples.

use std::collections::BTreeMap;

use nodewell_proto::{Check, GradeChange};

/// Updates `known`, which holds the last sample's grades, and returns the changes.
///
/// A check that comes or goes is a change only if it warns or fails: containers do both all day.
pub fn update(known: &mut Vec<Check>, checks: &[Check]) -> Vec<GradeChange> {
    let is_same = |(old, new): (&Check, &Check)| old.key() == new.key() && old.grade == new.grade;
    if known.len() == checks.len() && known.iter().zip(checks).all(is_same) {
        return Vec::new();
    }
    let mut before: BTreeMap<_, _> = known.iter().map(|check| (check.key(), check)).collect();
    let mut changes = Vec::new();
    for check in checks {
        let previous = before.remove(&check.key()).map(|old| old.grade);
        if previous.map_or(check.grade().is_alarm(), |previous| previous != check.grade) {
            let (summary, advice) = (check.summary.clone(), check.advice.clone());
            changes.push(GradeChange {
                check: Some(Check { summary, advice, ..grade_of(check) }),
                previous,
                gone: false,
            });
        }
    }
    changes.extend(before.into_values().filter(|old| old.grade().is_alarm()).map(|gone| {
        GradeChange { check: Some(gone.clone()), previous: Some(gone.grade), gone: true }
    }));
    *known = checks.iter().map(grade_of).collect();
    changes
}

pub fn describe(change: &GradeChange) -> String {
    let Check { id, subject, summary, .. } = change.check.clone().unwrap_or_default();
    let from = change.previous.map_or("new", |_| change.previous().name());
    let to =
        change.check.as_ref().filter(|_| !change.gone).map_or("gone", |check| check.grade().name());
    format!("{id} {subject}: {from} to {to}: {summary}").trim_end_matches([':', ' ']).to_owned()
}

pub fn grade_of(check: &Check) -> Check {
    Check {
        id: check.id.clone(),
        subject: check.subject.clone(),
        identity: check.identity.clone(),
        grade: check.grade,
        ..Check::default()
    }
}

#[cfg(test)]
mod tests {
    use nodewell_proto::Grade::{self, Fail, Pass, Warn};

    use super::*;

    fn disk(subject: &str, serial: &str, grade: Grade) -> Check {
        let (id, subject, identity) = ("disk.smart".into(), subject.into(), serial.into());
        Check { id, subject, identity, grade: grade.into(), ..Check::default() }
    }

    fn changes(before: &[Check], after: &[Check]) -> Vec<String> {
        let mut known = before.to_vec();
        let changes = update(&mut known, after);
        assert_eq!(update(&mut known, after), []);
        changes.iter().map(describe).collect()
    }

    #[test]
    fn a_grade_follows_its_drive_when_names_swap() {
        let before = [disk("sda", "A", Pass), disk("sdb", "B", Warn)];
        assert_eq!(changes(&before, &[disk("sda", "B", Warn), disk("sdb", "A", Pass)]), [""; 0]);
        assert_eq!(
            changes(&before, &[disk("sda", "B", Fail), disk("sdb", "A", Pass)]),
            ["disk.smart sda: warn to fail"]
        );
    }

    #[test]
    fn only_problems_are_news_when_they_come_and_go() {
        let disks = [disk("sda", "A", Pass), disk("sdb", "B", Fail)];
        assert_eq!(changes(&[], &disks), ["disk.smart sdb: new to fail"]);
        assert_eq!(changes(&disks, &[]), ["disk.smart sdb: fail to gone"]);
    }
}
