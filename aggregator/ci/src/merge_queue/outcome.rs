//! What runs and statuses say about a commit. Pure.

use nodewell_forge::State;

use super::lane::Failure;
use super::machine::Outcome;
use crate::run::{Cause, Hold, Run, Status};

/// `None` if the workflow has no run among those of the commit.
pub fn of_runs(workflow: &str, runs: &[Run]) -> Option<Outcome> {
    let run = deciding_run(workflow, runs)?;
    let mut reason = run.reason.clone().unwrap_or_else(|| run.status.as_str().to_owned());
    if run.workflow != workflow {
        reason = format!("it runs after {}: {reason}", run.workflow);
    }
    Some(if run.has_passed() {
        Outcome::Passed
    } else if run.is_pending() {
        Outcome::Pending(workflow.to_owned())
    } else if run.cause == Some(Cause::Code) || run.status == Status::Skipped {
        let attempt = (run.status != Status::Skipped).then(|| (run.id.clone(), run.attempts));
        Outcome::Failed(Failure { workflow: workflow.to_owned(), reason, attempt })
    } else {
        Outcome::Inconclusive(format!("{workflow}: {reason}"))
    })
}

/// Its own, unless that was skipped for want of another.
fn deciding_run<'a>(workflow: &str, runs: &'a [Run]) -> Option<&'a Run> {
    let run = runs.iter().find(|run| run.workflow == workflow)?;
    let wanted = runs.iter().find(|first| {
        run.schedule.hold == Some(Hold::After)
            && run.schedule.after.contains(&first.workflow)
            && !first.has_passed()
    });
    wanted.map_or(Some(run), |first| deciding_run(&first.workflow, runs))
}

/// For a workflow that `taker` runs.
pub fn of_status(workflow: &str, taker: &str, status: Option<&nodewell_forge::Status>) -> Outcome {
    let reason = format!("{taker} says: {}", status.map_or("", |status| &status.description));
    match status.map(|status| status.state) {
        None | Some(State::Pending | State::Running) => {
            Outcome::Pending(format!("{workflow} of {taker}"))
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
    use crate::run::tests::queued;

    #[test]
    fn a_run_that_never_got_its_turn_is_judged_by_the_one_that_it_waited_for() {
        let (mut build, mut test) = (queued("a", "build"), queued("a", "test"));
        test.status = Status::Skipped;
        (test.schedule.hold, test.schedule.after) = (Some(Hold::After), vec!["build".into()]);
        assert!(matches!(of_runs("test", &[test.clone()]), Some(Outcome::Failed(_))));
        (build.status, build.cause) = (Status::Error, Some(Cause::Node));
        let outcome = of_runs("test", &[build.clone(), test.clone()]);
        assert!(matches!(outcome, Some(Outcome::Inconclusive(_))));
        build.cause = Some(Cause::Code);
        let outcome = of_runs("test", &[build, test]);
        assert!(matches!(outcome, Some(Outcome::Failed(failure)) if failure.workflow == "test"));
    }
}
