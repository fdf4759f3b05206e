//! What commands print: JSON, or aligned tables that are safe for a terminal.

mod log;
mod progress;

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

pub use self::log::log_writer;
pub use self::progress::with_progress;
use crate::text::printable;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(clap::Args, Clone, Copy)]
pub struct FormatFlag {
    /// How to print the result
    #[arg(long, global = true, value_enum, default_value = "text")]
    pub format: Format,
}

/// Ignores a closed pipe, as after `head`, so that the command keeps its own exit code.
pub fn line(text: impl Display) -> io::Result<()> {
    match writeln!(anstream::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

pub fn json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    Ok(line(serde_json::to_string_pretty(value)?)?)
}

/// Whether the error only says that the reader of stdout, such as `head`, closed the pipe.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

pub struct Cell {
    text: String,
    style: Style,
}

impl Cell {
    pub fn styled(text: impl Display, style: Style) -> Self {
        Self { text: printable(&text.to_string()), style }
    }

    pub fn plain(text: impl Display) -> Self {
        Self::styled(text, Style::new())
    }

    pub fn time(time: jiff::Timestamp) -> Self {
        Self::plain(format_args!("{time:.0}"))
    }
}

/// Text in the colour of the grade or state that it starts with.
pub fn coloured(text: impl ToString) -> Cell {
    let text = text.to_string();
    let colour = match text.split([',', ' ']).next() {
        Some("pass" | "online") => Some(AnsiColor::Green),
        Some("warn") => Some(AnsiColor::Yellow),
        Some("fail" | "lost") => Some(AnsiColor::Red),
        _ => None,
    };
    Cell::styled(text, Style::new().fg_color(colour.map(Into::into)))
}

pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [Cell; N]>,
) -> io::Result<()> {
    let headings = headings.map(|heading| Cell::styled(heading, Style::new().bold()));
    let rows: Vec<_> = std::iter::once(headings).chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].text.width()).max().unwrap_or(0)
    });
    for row in &rows {
        let (mut shown, mut gap) = (String::new(), 0);
        for (Cell { text, style }, width) in row.iter().zip(widths) {
            if !text.is_empty() {
                shown += &format!("{:gap$}{style}{text}{style:#}", "");
                gap = 0;
            }
            gap += width - text.width() + 2;
        }
        line(shown)?;
    }
    Ok(())
}
