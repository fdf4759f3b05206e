//! The commit status that a workflow has, however many cells and refs it runs for.

use std::collections::BTreeMap;

use nodewell_forge::{Place, State};

use crate::model::attempt::AttemptRecord;
use crate::model::run::{self, Run};
use crate::model::state::{self, Cause, End, Phase, Status};

pub fn of(run: &Run, url: Option<String>) -> nodewell_forge::Status {
    let (state, word) = state(run);
    let description = match run.reason() {
        Some(reason) if !run.cell.is_empty() && matches!(state, State::Failure | State::Error) => {
            format!("{word}: {}: {reason}", run.cell)
        }
        Some(reason) if state != State::Running => format!("{word}: {reason}"),
        _ => word.to_owned(),
    };
    let context = nodewell_forge::context(run.revision.event.as_str(), &run.workflow);
    nodewell_forge::Status { context, state, description, url }
}

/// The cell whose status represents its whole workflow. It is a pass only if every cell passed.
pub fn deciding_cell(cells: &[Run]) -> Run {
    let rank = |run: &&Run| match state(run).0 {
        State::Failure => 0,
        State::Running => 1,
        State::Pending if run.state == state::State::READY => 2,
        State::Pending => 3,
        // An error waits for the other cells, which may yet fail.
        State::Error => 4,
        State::Cancelled => 5,
        State::Success if run.status() == Status::Success => 6,
        State::Success => 7,
    };
    let mut run = cells.iter().min_by_key(rank).expect("a workflow has a run").clone();
    // Stay "running" between cells. Otherwise each cell's end would cost two requests, from running
    // to queued and back.
    if run.state == state::State::READY
        && cells.iter().any(|it| it.attempts > 0 && !it.is_pending())
    {
        run.state = state::State::Started(Phase::Running);
    }
    run
}

/// Whether a forge would show the same cells differently now.
pub fn is_news(old: &[Run], new: &[Run]) -> bool {
    let shown = |cells| {
        let status = of(&deciding_cell(cells), None);
        (status.state, status.description)
    };
    shown(old) != shown(new)
}

fn state(run: &Run) -> (State, &'static str) {
    match (run.status(), run.cause()) {
        (Status::Running, _) => (State::Running, "Running"),
        // A run that will be retried is not shown as red.
        _ if run.is_pending() => (State::Pending, "Queued"),
        (Status::Skipped, _) if run.has_passed() => (State::Success, "Skipped"),
        (Status::Success, _) => (State::Success, "Passed"),
        (Status::Skipped, _) => (State::Cancelled, "Not run"),
        (Status::Cancelled, _) => (State::Cancelled, "Cancelled"),
        (_, Some(Cause::Code)) => (State::Failure, "Failed"),
        (_, Some(Cause::Node)) => (State::Error, "The node's fault, not the code's"),
        _ => (State::Error, "The infrastructure's fault, not the code's"),
    }
}

pub fn place(Run { revision, .. }: &Run) -> Place {
    match revision.pull() {
        Some(pull) => Place::Pull(pull.to_string()),
        None => Place::Ref(revision.full_ref.to_string()),
    }
}

/// A forge keeps one status for a commit and context, which several runs can share: a commit on two
/// branches, or in two pulls. The worst of each ref's newest results is shown. A run that tested
/// nothing is shown only if no run tested anything.
pub fn deciding_run(runs: &[Run]) -> Option<Run> {
    let runs: Vec<_> = run::by_workflow(runs).map(deciding_cell).collect();
    // A pull's older merges say nothing of the base that it has now.
    let rank = |run: &Run| (run.revision.merge.is_none() && is_result(run), run.number);
    let mut newest = BTreeMap::new();
    for run in &runs {
        let best = newest.entry(&run.revision.full_ref).or_insert_with(|| rank(run));
        *best = rank(run).max(*best);
    }
    let current = runs.iter().filter(|run| newest[&run.revision.full_ref] == rank(run));
    current.max_by_key(|run| (is_result(run), badness(run))).cloned()
}

/// A retry that was cancelled replaces nothing, so the red result before it stands.
pub fn undo_cancelled_retry(run: &mut Run, attempts: &[AttemptRecord]) {
    let result =
        attempts.iter().rfind(|it| it.status == Status::Success || it.cause == Some(Cause::Code));
    if let Some(AttemptRecord { cause: Some(cause), reason, .. }) = result
        && run.status() == Status::Cancelled
    {
        let reason = reason.clone().unwrap_or_default();
        run.state = state::State::Ended(End::Failed { cause: *cause, reason });
    }
}

fn is_result(run: &Run) -> bool {
    match run.status() {
        Status::Cancelled => false,
        Status::Skipped => run.revision.merge.is_some(),
        _ => true,
    }
}

fn badness(run: &Run) -> u8 {
    match state(run).0 {
        // Another ref's run may have been cancelled, but a skip has a pass behind it.
        State::Cancelled if !run.is_blocked() => 0,
        State::Success => 1,
        State::Running => 2,
        State::Pending => 3,
        State::Cancelled => 4,
        State::Error => 5,
        State::Failure => 6,
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::model::attempt::Retry;
    use crate::model::run::tests::{error, passed, queued};
    use crate::model::state::{Blocker, Cancellation};

    #[test]
    fn nothing_is_red_while_a_retry_remains() {
        let mut run = queued("a", "ci");
        let mut after = |retry| {
            run.begin_attempt(Timestamp::UNIX_EPOCH);
            run.end_attempt(error(Cause::Infrastructure, retry), 1, Timestamp::UNIX_EPOCH);
            of(&run, None)
        };
        assert_eq!(after(Retry::WithNewCredential { shows_error: true }).state, State::Pending);
        assert_eq!(after(Retry::AfterBackoff).state, State::Pending);
        let last = after(Retry::AfterBackoff);
        assert_eq!(last.state, State::Error);
        assert_eq!(last.description, "The infrastructure's fault, not the code's: lost");
    }

    #[test]
    fn a_cancelled_retry_leaves_the_red_result() {
        let (mut run, now) = (queued("a", "ci"), Timestamp::UNIX_EPOCH);
        run.begin_attempt(now);
        let red = run.end_attempt(error(Cause::Code, Retry::Never), 0, now);
        run.end(End::Cancelled(Cancellation::ByOperator), now);
        undo_cancelled_retry(&mut run, &[]);
        assert_eq!(of(&run, None).state, State::Cancelled);
        undo_cancelled_retry(&mut run, &[red]);
        assert_eq!(of(&run, None).description, "Failed: lost");
    }

    /// Each word is a ref and a result, such as `m:red`, oldest first. A `+` joins cells' results.
    fn stands(history: &str) -> State {
        let run = |number, full_ref: &str, result: &str| {
            let mut run = Run { number, ..queued("a", "ci") };
            run.revision.full_ref = full_ref.into();
            run.state = state::State::Ended(match result {
                "green" => passed(),
                "error" => End::Error { cause: Cause::Node, reason: String::new() },
                "red" => End::Failed { cause: Cause::Code, reason: String::new() },
                "skip" => End::Skipped { by: None },
                "blocked" => End::Blocked(Blocker::Absent { workflow: String::new() }),
                "cancelled" => End::Cancelled(Cancellation::NewerPush),
                _ => return run,
            });
            run
        };
        let mut runs = Vec::new();
        for (number, word) in (1..).zip(history.split(' ')) {
            let (full_ref, results) = word.split_once(':').unwrap();
            runs.extend(results.split('+').map(|result| run(number, full_ref, result)));
        }
        of(&deciding_run(&runs).unwrap(), None).state
    }

    #[test]
    fn of_each_refs_newest_result_the_worst_stands() {
        assert_eq!(stands("main:red topic:green"), State::Failure);
        assert_eq!(stands("main:red topic:queued"), State::Failure);
        assert_eq!(stands("main:green topic:queued"), State::Pending);
        assert_eq!(stands("main:red main:green"), State::Success);
    }

    #[test]
    fn a_matrix_is_green_only_when_every_cell_is() {
        assert_eq!(stands("main:green+green"), State::Success);
        assert_eq!(stands("main:green+queued"), State::Pending);
        assert_eq!(stands("main:green+cancelled"), State::Cancelled);
        assert_eq!(stands("main:green+blocked"), State::Cancelled);
        assert_eq!(stands("main:cancelled+red+queued"), State::Failure);
        assert_eq!(stands("main:error+queued"), State::Pending);
        assert_eq!(stands("main:green+error"), State::Error);
        assert_eq!(stands("main:red+green main:cancelled+green"), State::Failure);
    }

    #[test]
    fn a_run_that_tested_nothing_replaces_no_result() {
        assert_eq!(stands("main:red main:skip topic:cancelled"), State::Failure);
        assert_eq!(stands("main:green topic:blocked main:cancelled"), State::Success);
        assert_eq!(stands("main:blocked topic:skip"), State::Cancelled);
        assert_eq!(stands("main:skip topic:cancelled"), State::Success);
    }
}
