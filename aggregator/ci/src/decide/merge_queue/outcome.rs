//! Derives a commit's outcome from its runs and statuses.

use super::branch_state::Failure;
use super::machine::Outcome;
use crate::model::run::Run;
use crate::model::state::{Blocker, Cause, End, State};

/// `None` if the workflow has no run in the pipeline. It passes only if every cell does.
pub fn of_runs(workflow: &str, runs: &[Run]) -> Option<Outcome> {
    let cells = runs.iter().filter(|run| run.workflow == workflow);
    let outcomes: Vec<_> = cells.map(|run| of_run(workflow, deciding_run(run, runs))).collect();
    (!outcomes.is_empty()).then(|| together(outcomes))
}

fn of_run(workflow: &str, run: &Run) -> Outcome {
    let mut reason = run.reason().unwrap_or_else(|| run.status().to_string());
    if run.workflow != workflow {
        reason = format!("it runs after {}: {reason}", run.name());
    } else if !run.cell.is_empty() && !run.is_blocked() {
        reason = format!("{}: {reason}", run.cell);
    }
    if run.has_passed() {
        Outcome::Passed
    } else if run.is_pending() {
        Outcome::Pending(workflow.to_owned())
    } else if run.cause() == Some(Cause::Code) || run.is_blocked() {
        let attempt = (!run.is_blocked()).then(|| (run.id.clone(), run.attempts));
        Outcome::Failed(Failure { workflow: workflow.to_owned(), reason, attempt })
    } else {
        Outcome::Inconclusive(format!("{workflow}: {reason}"))
    }
}

/// The run itself, unless another one blocked it.
fn deciding_run<'a>(run: &'a Run, runs: &'a [Run]) -> &'a Run {
    let State::Ended(End::Blocked(blocker)) = &run.state else { return run };
    let is_culprit = |it: &&Run| match blocker {
        Blocker::NotPassed { workflow } => it.workflow == *workflow,
        Blocker::Described { .. } => run.rules.after.contains(&it.workflow),
        Blocker::Absent { .. } => false,
    };
    let red = runs.iter().filter(is_culprit).filter(|it| !it.has_passed() && !it.is_pending());
    // The cell that failed comes before those that `fail_fast` cancelled for it.
    let culprit = red.min_by_key(|it| it.cause() != Some(Cause::Code));
    culprit.map_or(run, |culprit| deciding_run(culprit, runs))
}

/// The outcome of a workflow that another aggregator, `runner`, runs.
pub fn of_status(workflow: &str, runner: &str, status: Option<&nodewell_forge::Status>) -> Outcome {
    let reason = format!("{runner} says: {}", status.map_or("", |status| &status.description));
    use nodewell_forge::State;
    match status.map(|status| status.state) {
        None | Some(State::Pending | State::Running) => {
            Outcome::Pending(format!("{workflow} of {runner}"))
        }
        Some(State::Success) => Outcome::Passed,
        Some(State::Failure) => {
            Outcome::Failed(Failure { workflow: workflow.to_owned(), reason, attempt: None })
        }
        Some(State::Error | State::Cancelled) => {
            Outcome::Inconclusive(format!("{workflow}: {reason}"))
        }
    }
}

/// One failure decides at once. An error waits for the rest, which may yet fail.
pub fn together(outcomes: Vec<Outcome>) -> Outcome {
    let rank = |outcome: &Outcome| match outcome {
        Outcome::Failed(_) => 0,
        Outcome::Pending(_) => 1,
        Outcome::Inconclusive(_) => 2,
        Outcome::Passed => 3,
    };
    outcomes.into_iter().min_by_key(rank).unwrap_or(Outcome::Passed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::run::tests::{passed, queued};
    use crate::model::state::Cancellation;

    fn ended(workflow: &str, end: End) -> Run {
        Run { state: State::Ended(end), ..queued("a", workflow) }
    }

    fn error(cause: Cause) -> End {
        End::Error { cause, reason: "why".into() }
    }

    #[test]
    fn a_run_that_never_got_its_turn_is_judged_by_the_one_that_it_waited_for() {
        let test = ended("test", End::Blocked(Blocker::NotPassed { workflow: "build".into() }));
        let after = |cause| of_runs("test", &[ended("build", error(cause)), test.clone()]);
        assert!(matches!(after(Cause::Node), Some(Outcome::Inconclusive(_))));
        assert!(matches!(after(Cause::Code), Some(Outcome::Failed(it)) if it.workflow == "test"));
        assert!(matches!(of_runs("test", &[test]), Some(Outcome::Failed(_))));
    }

    #[test]
    fn a_failed_cell_decides_and_not_one_that_it_cancelled() {
        let runs = [
            ended("build", End::Cancelled(Cancellation::FailFast { cell: "b".into() })),
            ended("build", error(Cause::Code)),
            ended("test", End::Blocked(Blocker::NotPassed { workflow: "build".into() })),
        ];
        assert!(matches!(of_runs("test", &runs), Some(Outcome::Failed(_))));
    }

    #[test]
    fn one_green_cell_does_not_pass_its_workflow() {
        let green = ended("test", passed());
        let with = |other| of_runs("test", &[green.clone(), other]);
        assert!(matches!(with(queued("a", "test")), Some(Outcome::Pending(_))));
        assert!(matches!(with(ended("test", error(Cause::Code))), Some(Outcome::Failed(_))));
    }
}
