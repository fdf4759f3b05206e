//! What the history of the failed tests adds to a failure's cause.

use super::classifier::{Classification, PriorKind};
use crate::model::report::{Evidence, EvidenceKind, StepReport};
use crate::model::state::{Cause, Status};
use crate::model::test_results::{Label, TestSummary};

impl Classification {
    /// This never asks for a retry, so the run stays red. A person's retry goes to another node.
    pub fn weigh_tests(&mut self, tests: &TestSummary, steps: &[StepReport]) {
        let diagnoses: Vec<_> = tests.failures.iter().flat_map(|test| &test.diagnosis).collect();
        let failed_steps = steps.iter().filter(|it| it.status != Status::Success).count();
        let is_all_that_failed =
            diagnoses.len() == tests.failed && tests.problems.is_empty() && failed_steps == 1;
        let Some(first) = diagnoses.first().filter(|_| self.status == Status::Failure) else {
            return;
        };
        if !is_all_that_failed || diagnoses.iter().any(|it| it.label != first.label) {
            return;
        }
        let place = match first.label {
            Label::Node => "on this node",
            // A failure on one kind of hardware may well be the code's fault, so the cause stays.
            Label::Hardware => "on this kind of hardware",
            _ => return,
        };
        let summary = format!("each test that failed fails only {place}");
        let is_settled =
            |it: &Evidence| matches!(it.kind, EvidenceKind::Elsewhere | EvidenceKind::OwnLimit);
        if first.label == Label::Node && !self.evidence.iter().any(is_settled) {
            self.cause = Some(Cause::Node);
            self.reason = self.reason.take().map(|reason| format!("{reason}; {summary}"));
            if let Some(prior) = self.prior.as_mut().filter(|it| it.kind == PriorKind::Failed) {
                prior.kind = PriorKind::Doubted;
            }
        }
        self.evidence.push(Evidence::new(EvidenceKind::Tests, summary));
    }
}
