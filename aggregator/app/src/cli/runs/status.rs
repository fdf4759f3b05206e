//! A run's status, as a cell of a table and as an exit code.

use std::process::ExitCode;

use anstyle::{AnsiColor, Style};

use crate::api::runs::Run;
use crate::api::status::Status;
use crate::cli::output::Cell;

/// It is 0 only if all have passed.
pub fn exit_code<'a>(runs: impl IntoIterator<Item = &'a Run>) -> ExitCode {
    let red: Vec<_> = runs.into_iter().filter(|run| !run.passed).map(|run| run.status).collect();
    // A run that a failure held back is no error of its own.
    let is_explained = |status: &Status| matches!(status, Status::Failure | Status::Skipped);
    ExitCode::from(match red {
        _ if red.is_empty() => 0,
        _ if red.contains(&Status::Failure) && red.iter().all(is_explained) => 1,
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
