//! The log: one line for each event, with its spans' fields and its own as `key=value`.

use std::fmt;
use std::io::IsTerminal;

use tracing::field::Field;
use tracing::{Level, Subscriber};
use tracing_subscriber::field::MakeExt;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::fmt::format::{Writer, debug_fn};
use tracing_subscriber::prelude::*;

use crate::text::printable;

pub fn start(level: Level) {
    let journald_adds_the_time =
        std::env::var_os("JOURNAL_STREAM").is_some() && !std::io::stderr().is_terminal();
    subscriber(level, std::io::stderr, !journald_adds_the_time).init();
}

fn subscriber(
    level: Level,
    writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static,
    has_time: bool,
) -> impl Subscriber + Send + Sync {
    // Libraries are filtered out: they repeat the errors that they return, and may log what they
    // send. A span counts at every level, so that a warning still names its run.
    let ours = filter_fn(move |it| {
        it.target().starts_with("nodewell") && (it.is_span() || *it.level() <= level)
    });
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(writer)
        .with_target(false)
        .fmt_fields(debug_fn(write_field).delimited(" "));
    let lines = if has_time { lines.boxed() } else { lines.without_time().boxed() };
    tracing_subscriber::registry().with(lines).with(ours)
}

/// A value is written the same whether it was recorded as a string or through `Display`.
fn write_field(out: &mut Writer<'_>, field: &Field, value: &dyn fmt::Debug) -> fmt::Result {
    let text = printable(&format!("{value:?}").replace(['\n', '\t'], " "));
    let unquoted = text.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
    let is_word = |text: &str| !text.is_empty() && !text.contains([' ', '"', '=']);
    match unquoted {
        _ if field.name() == "message" => out.write_str(&text),
        _ if is_word(unquoted.unwrap_or(&text)) => {
            write!(out, "{field}={}", unquoted.unwrap_or(&text))
        }
        Some(_) => write!(out, "{field}={text}"),
        None => write!(out, "{field}={text:?}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warning_is_one_line_that_names_its_run_and_repository() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let subscriber = subscriber(Level::WARN, file.reopen().unwrap(), false);
        tracing::subscriber::with_default(subscriber, || {
            let _span = tracing::info_span!("attempt", run = "a1", repo = %"acme/app").entered();
            tracing::info!("this is below the level");
            tracing::warn!(step = %"unit tests", "git said\n\x1b[2Jno");
        });
        assert_eq!(
            std::fs::read_to_string(file).unwrap(),
            " WARN attempt{run=a1 repo=acme/app}: git said [2Jno step=\"unit tests\"\n"
        );
    }
}
