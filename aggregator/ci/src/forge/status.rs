//! The commit status that a run has. Pure.

use nodewell_forge::{Place, State};
use nodewell_workflow::Event;

use crate::run::{Cause, Run, Status};

pub fn of(run: &Run, url: Option<String>) -> nodewell_forge::Status {
    let (state, word) = match (run.status, run.cause) {
        (Status::Running, _) => (State::Running, "Running"),
        // Nothing is red while it will be tried again.
        _ if run.is_pending() => (State::Pending, "Queued"),
        (Status::Skipped, _) if run.has_passed() => (State::Success, "Skipped"),
        (Status::Success, _) => (State::Success, "Passed"),
        (Status::Skipped, _) => (State::Cancelled, "Not run"),
        (Status::Cancelled, _) => (State::Cancelled, "Cancelled"),
        (_, Some(Cause::Code)) => (State::Failure, "Failed"),
        (_, Some(Cause::Node)) => (State::Error, "The node's fault, not the code's"),
        _ => (State::Error, "The infrastructure's fault, not the code's"),
    };
    let description = match &run.reason {
        Some(reason) if state != State::Running => format!("{word}: {reason}"),
        _ => word.to_owned(),
    };
    let context = nodewell_forge::context(run.event.as_str(), &run.workflow);
    nodewell_forge::Status { context, state, description, url }
}

pub fn place(run: &Run) -> Place {
    run.pull.clone().map_or_else(|| Place::Ref(run.full_ref.clone()), Place::Pull)
}

/// A forge keeps one status for a commit and context, which several runs can share: a commit on two
/// branches, or in two pulls. The newest speaks, unless it tested nothing and another did.
pub fn speaker(oldest_first: Vec<Run>) -> Option<Run> {
    oldest_first.into_iter().max_by_key(|run| match run.status {
        Status::Cancelled => 0,
        // `paths` saw only what this one push changed.
        Status::Skipped if run.event == Event::Push => 1,
        _ => 2,
    })
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use nodewell_runner::{Fault, FaultKind};

    use super::*;
    use crate::run::Hold;
    use crate::run::tests::queued;

    fn after_attempt(run: &mut Run, fault: Fault) -> State {
        run.begin_attempt(Timestamp::UNIX_EPOCH);
        run.end_attempt(&Err(fault), 1, Timestamp::UNIX_EPOCH);
        of(run, None).state
    }

    #[test]
    fn nothing_is_red_while_a_retry_remains() {
        let mut run = queued("a", "ci");
        let expired = Fault::new(FaultKind::Credential, "expired");
        assert_eq!(after_attempt(&mut run, expired), State::Pending);
        assert_eq!(after_attempt(&mut run, Fault::infrastructure("lost")), State::Pending);
        assert_eq!(after_attempt(&mut run, Fault::infrastructure("lost")), State::Error);
        assert_eq!(of(&run, None).description, "The infrastructure's fault, not the code's: lost");
        assert_eq!(after_attempt(&mut queued("a", "ci"), Fault::code("no image")), State::Failure);
    }

    #[test]
    fn a_skip_is_green_only_if_paths_caused_it() {
        let mut run = queued("a", "ci");
        run.status = Status::Skipped;
        assert_eq!(of(&run, None).state, State::Success);
        run.schedule.hold = Some(Hold::After);
        assert_eq!(of(&run, None).state, State::Cancelled);
    }

    #[test]
    fn a_run_that_tested_nothing_does_not_hide_one_that_did() {
        use Status::{Cancelled, Failure, Queued, Skipped, Success};
        let speaks = |statuses: &[Status]| {
            let runs = statuses.iter().map(|&status| Run { status, ..queued("a", "ci") });
            speaker(runs.collect()).unwrap().status
        };
        assert_eq!(speaks(&[Failure, Skipped, Cancelled]), Failure);
        assert_eq!(speaks(&[Success, Queued]), Queued);
        assert_eq!(speaks(&[Cancelled]), Cancelled);
    }
}
