use nodewell_git::Sha;

use super::*;
use crate::model::test_results::{Label, TestId};

const ID: TestId = TestId([1; 8]);

pub fn sha(commit: usize) -> Sha {
    Sha::try_from(format!("{commit:040x}")).unwrap()
}

/// Each word is an attempt: a branch, a node, and `+` or `-`. With `=` it retries the one before.
/// The nodes `x` and `y` have another CPU.
fn label(story: &str) -> Label {
    let mut commit = 0;
    let attempt = |word: &str| {
        commit += usize::from(!word.contains('='));
        let (branch, node) = (&word[..1], &word[1..2]);
        let context = AttemptContext {
            run: "r".into(),
            attempt: 1,
            number: commit as u64,
            full_ref: branch.into(),
            sha: sha(commit),
            node: node.into(),
            hardware: vec![if "xy".contains(node) { "arm64" } else { "amd64" }.into()],
        };
        let failed = word.contains('-').then_some(ID).into_iter().collect();
        TestedAttempt {
            context,
            ran: TestIds::from_iter([ID]).into(),
            failed,
            flaked: TestIds::default(),
        }
    };
    let history: Vec<_> = story.split_whitespace().map(attempt).collect();
    diagnose(&history, ID, &Base { trunk: Some(&"M".into()), sha: None }).label
}

#[test]
fn a_failure_is_compared_with_the_trunk() {
    assert_eq!(label("Pa-"), Label::Unknown);
    assert_eq!(label("Ma+ Pa-"), Label::New);
    assert_eq!(label("Ma+ Pa- Pb-"), Label::New);
    assert_eq!(label("Ma+ Mb- Pa-"), Label::Base);
    assert_eq!(label("Ma+ Mb- Mb+ Pa-"), Label::New);
}

#[test]
fn a_flaky_test_is_broken_once_it_fails_more_often_in_a_row_than_its_rate_explains() {
    let flaky = "Ma+ Qa- Qa+= ".to_owned() + &"Mb+ ".repeat(20);
    assert_eq!(label(&format!("{flaky} Pb- Pc-=")), Label::Flaky);
    assert_eq!(label(&format!("{flaky} Pb- Pc-= Pa-=")), Label::New);
    assert_eq!(label(&format!("{flaky} Mb- Mc- Pa-")), Label::Base);
    assert_eq!(label(&("Ma+ Qa- Qa+= ".repeat(5) + "Pb- Pc-= Pa-=")), Label::Flaky);
}

#[test]
fn a_machine_is_accused_only_on_many_failures_with_passes_elsewhere_between_them() {
    assert_eq!(label("Ma+ Mb+ Mc-="), Label::Unknown);
    assert_eq!(label(&"Ma+ Mb+ Mc- ".repeat(3)), Label::Unknown);
    assert_eq!(label(&"Ma+ Mb+ Mc- ".repeat(9)), Label::Node);
    assert_eq!(label(&"Ma+ Mb+ Mx- Ma+ My- ".repeat(6)), Label::Hardware);
    assert_eq!(label(&"Ma+ My+ Mb+ Mx- ".repeat(9)), Label::Node);
    // A broken branch that always lands on one node, and a broken trunk once only that node is
    // left.
    assert_eq!(label(&"Ma+ Mb+ Pc- ".repeat(30)), Label::New);
    assert_eq!(label(&("Ma+ Mb+ ".repeat(30) + "Mc- Pc- Qc- Rc- Sc- Tc- Uc-")), Label::Base);
    // The commit fails on a sound node too.
    assert_eq!(label(&("Ma+ Mb+ Mc- ".repeat(20) + "Ma+ Pa- Pc-=")), Label::New);
}
