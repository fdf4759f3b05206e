//! Decides when a workflow went red or recovered, and writes the notice's text.

use nodewell_forge::markdown::{block, code};
use nodewell_workflow::Event;

use crate::model::run::Run;
use crate::model::state::Status;
use crate::model::test_results::TestSummary;

const MAX_TESTS_NAMED: usize = 5;

/// Gives the cell that decides, and whether it is red. A skip or a cancellation decides nothing.
pub fn verdict(cells: &[Run]) -> Option<(&Run, bool)> {
    if cells.iter().any(Run::is_pending) {
        return None;
    }
    let with = |status| cells.iter().find(|cell| cell.status() == status);
    match with(Status::Failure).or_else(|| with(Status::Error)) {
        Some(red) => Some((red, true)),
        None => Some((with(Status::Success).filter(|_| cells.iter().all(Run::has_passed))?, false)),
    }
}

fn occasion(run: &Run) -> &'static str {
    if run.revision.event == Event::Schedule { "The scheduled run of" } else { "The workflow" }
}

pub fn line(run: &Run, is_red: bool, reason: Option<&str>) -> String {
    let subject = run.summary.subject.as_ref().map(|it| format!(" {it:?}")).unwrap_or_default();
    let commit = format!("{}{subject}", run.revision.sha.short());
    let scheduled = if run.revision.event == Event::Schedule { "on its schedule, " } else { "" };
    match reason.filter(|_| is_red) {
        Some(reason) => format!("{scheduled}at {commit}: {reason}"),
        None => format!("{scheduled}it passed at {commit}"),
    }
}

/// The comment does not blame the pull, since the cause is not known here.
pub fn comment(
    (run, is_red): (&Run, bool),
    reason: Option<&str>,
    tests: Option<&TestSummary>,
    link: Option<&str>,
) -> String {
    let (sha, branch) = (&run.revision.sha, code(run.revision.full_ref.branch()));
    let (name, state) = match is_red {
        true => (run.name(), "went red"),
        false => (run.workflow.clone(), "is green again"),
    };
    let mut parts = vec![format!(
        "{} {} {state} on {branch} at {sha}, with which this pull landed.",
        occasion(run),
        code(&name)
    )];
    parts.extend(reason.filter(|_| is_red).map(block));
    let failures = tests.iter().flat_map(|tests| &tests.failures).filter(|_| is_red);
    parts.extend(failures.take(MAX_TESTS_NAMED).map(|test| {
        let evidence = test.diagnosis.iter().map(|it| format!(": {}", code(&it.evidence)));
        format!(
            "- {}{}",
            code(&format!("{} {}", test.suite, test.name)),
            evidence.collect::<String>()
        )
    }));
    parts.extend(link.map(|link| format!("[Open the run]({link})")));
    parts.join("\n\n")
}
