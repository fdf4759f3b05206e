//! The part of `nodewell runs RUN` that shows what the run used, and the evidence for its cause.

use std::io;

use bytesize::ByteSize;
use nodewell_base::units::show_duration;
use nodewell_fleet::check_title;

use super::status::status_cell;
use crate::api::attempts::{Attempt, NodeState, Presence, Remark, Usage};
use crate::cli::output::{self, Cell};
use crate::text::printable;

pub fn print(attempts: &[Attempt], hints: &[Remark]) -> io::Result<()> {
    for attempt @ Attempt { number, cause, .. } in attempts {
        if attempt.steps.is_empty() && attempt.evidence.is_empty() && attempt.notes.is_empty() {
            continue;
        }
        output::line(format_args!("\nAttempt {number}"))?;
        let steps = attempt.steps.iter().map(|step| {
            let end = step.finished_at.unwrap_or_else(jiff::Timestamp::now);
            let time = show_duration(end.duration_since(step.started_at).unsigned_abs());
            let start = [Cell::plain(&step.name), status_cell(step.status), Cell::plain(time)];
            row(start, &step.usage, step.node_state.as_ref())
        });
        let total = |name, usage, node| row([name, "", ""].map(Cell::plain), usage, node);
        let pod = attempt
            .workload
            .iter()
            .map(|it| total("(with services, by the agent)", &it.usage, None));
        let all = total("(all)", &attempt.usage, attempt.node_state.as_ref());
        if !attempt.steps.is_empty() {
            let headings = ["STEP", "STATUS", "TIME", "CPU", "MEMORY", "READ", "WRITTEN", "NODE"];
            output::table(headings, steps.chain([all]).chain(pod))?;
        }
        attempt.notes.iter().try_for_each(|note| say("note", note))?;
        if let Some(cause) = cause {
            say("cause", cause.as_ref())?;
        }
        attempt.evidence.iter().try_for_each(|evidence| say("evidence", &evidence.summary))?;
    }
    if !hints.is_empty() {
        output::line("")?;
    }
    hints.iter().try_for_each(|hint| say("hint", &hint.summary))
}

fn say(what: &str, text: &str) -> io::Result<()> {
    output::line(format_args!("{what}: {}", printable(text)))
}

fn row([name, status, time]: [Cell; 3], usage: &Usage, node: Option<&NodeState>) -> [Cell; 8] {
    let text = |text: Option<String>| Cell::plain(text.unwrap_or_default());
    let size = |bytes: Option<u64>| text(bytes.map(|bytes| ByteSize(bytes).to_string()));
    let cpu = usage.cpu_seconds.map(|seconds| match usage.throttled_percent {
        Some(percent @ 1.0..) => format!("{seconds:.1}s, throttled {percent}%"),
        _ => format!("{seconds:.1}s"),
    });
    let [memory, read, written] =
        [usage.peak_working_set_bytes, usage.read_bytes, usage.written_bytes].map(size);
    [name, status, time, text(cpu), memory, read, written, text(node.map(describe))]
}

fn describe(node: &NodeState) -> String {
    let mut parts = vec![node.grade.clone()];
    parts.extend((node.state != Presence::Online).then(|| node.state.as_ref().to_owned()));
    parts.extend(node.problems.first().map(|worst| check_title(&worst.check, &worst.subject)));
    parts.extend(node.temperature_celsius.map(|celsius| format!("{celsius:.0} °C")));
    parts.extend(node.memory_available_bytes.map(|bytes| format!("{} free", ByteSize(bytes))));
    parts.join(", ")
}
