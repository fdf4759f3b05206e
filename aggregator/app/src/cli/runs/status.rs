//! A run's status, as a cell of a table and as an exit code.

use anstyle::{AnsiColor, Style};

use crate::api::runs::Run;
use crate::api::status::Status;
use crate::cli::output::Cell;

pub fn exit_code(status: Status) -> u8 {
    match status {
        Status::Success | Status::Skipped => 0,
        Status::Failure => 1,
        Status::Error | Status::Cancelled | Status::Queued | Status::Running => 2,
    }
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
