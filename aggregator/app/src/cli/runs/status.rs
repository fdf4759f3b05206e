//! A run's status, as a cell of a table and as an exit code.

use std::process::ExitCode;

use anstyle::{AnsiColor, Style};

use crate::api::runs::Run;
use crate::api::status::Status;
use crate::cli::output::Cell;

/// Gives 0 if all the runs passed, 1 if the others failed or were stopped by a failure, and else 2.
pub fn exit_code<'a>(runs: impl IntoIterator<Item = &'a Run>) -> ExitCode {
    let red: Vec<_> = runs.into_iter().filter(|run| !run.passed).collect();
    // A run that a failure blocked, or that `fail_fast` cancelled, counts as that failure.
    let is_explained = |run: &&Run| match run.status {
        Status::Cancelled => {
            red.iter().any(|it| it.status == Status::Failure && it.workflow == run.workflow)
        }
        status => matches!(status, Status::Failure | Status::Skipped),
    };
    ExitCode::from(match red.as_slice() {
        [] => 0,
        _ if red.iter().any(|run| run.status == Status::Failure)
            && red.iter().all(is_explained) =>
        {
            1
        }
        _ => 2,
    })
}

pub fn status_cell(status: Status) -> Cell {
    let colour = match status {
        Status::Success => Some(AnsiColor::Green),
        Status::Failure => Some(AnsiColor::Red),
        Status::Error => Some(AnsiColor::Yellow),
        Status::Running => Some(AnsiColor::Blue),
        Status::Queued | Status::Skipped | Status::Cancelled => None,
    };
    Cell::styled(status.as_ref(), Style::new().fg_color(colour.map(Into::into)))
}

pub fn reason_cell(run: &Run) -> Cell {
    let reason = run.reason.as_deref().unwrap_or_default();
    match run.cause {
        Some(cause) => Cell::plain(format_args!("{}: {reason}", cause.as_ref())),
        None => Cell::plain(reason),
    }
}
