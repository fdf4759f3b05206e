//! What `nodewell tests` prints.

use std::io;

use crate::api::tests::{TestStatus, Tests};
use crate::cli::output;
use crate::text::{printable, printable_lines};

pub fn print(Tests { passed, failed, skipped, problems, tests }: Tests) -> io::Result<()> {
    for test in tests.iter().filter(|test| test.status == TestStatus::Failed) {
        let place = test.place().map(|place| format!(" ({place})")).unwrap_or_default();
        output::line(printable(&format!("{} {}{place}", test.suite, test.name)))?;
        if let Some((label, evidence)) = test.label.zip(test.evidence.as_ref()) {
            output::line(printable(&format!("  {}: {evidence}", label.in_words())))?;
        }
        for line in printable_lines(test.message.as_deref().unwrap_or_default()).lines() {
            output::line(format_args!("    {line}"))?;
        }
        output::line("")?;
    }
    problems.iter().try_for_each(|it| output::line(format_args!("warning: {}", printable(it))))?;
    output::line(format_args!("{passed} passed, {failed} failed, {skipped} skipped"))
}
