//! What an attempt used, and how its node was meanwhile.

use bytesize::ByteSize;
use maud::{Markup, html};

use crate::api::attempts::{Attempt, NodeState, Remark, Sample, Usage};
use crate::dashboard::chart::{Chart, Limit, Line, Unit};
use crate::dashboard::widgets::{badge, fact, prose, sentence};
use crate::text::{elapsed, printable};

pub fn card(attempt: &Attempt, hints: &[Remark]) -> Markup {
    let size = attempt.size;
    let limit = |grade, name, value: Option<f64>| Some(Limit { grade, name, value: value? });
    let cpu = chart(
        attempt,
        ("CPU", "cores in use", Unit::Count),
        |sample| sample.cpu_cores,
        [limit("warn", "asks for", size.and_then(|it| it.cpu_cores)), None],
    );
    let memory = chart(
        attempt,
        ("Memory", "working set", Unit::Bytes),
        |sample| Some(sample.working_set_bytes? as f64),
        [
            limit("warn", "asks for", size.and_then(|it| Some(it.memory_bytes? as f64))),
            limit("fail", "limit", size.map(|it| it.memory_limit_bytes as f64)),
        ],
    );
    let charts: Vec<_> = cpu.into_iter().chain(memory).collect();
    html! {
        @if !charts.is_empty() || !hints.is_empty() {
            section.card #usage {
                header { h2 { "Usage" } span.muted { (in_words(&attempt.usage)) } }
                @if !hints.is_empty() {
                    div.body { @for hint in hints { p.advice { (prose(&sentence(&hint.summary))) } } }
                }
                div.charts.pair { @for chart in &charts { (chart) } }
            }
        }
    }
}

fn chart(
    attempt: &Attempt,
    (title, line, unit): (&str, &str, Unit),
    value: fn(&Sample) -> Option<f64>,
    limits: [Option<Limit>; 2],
) -> Option<Chart> {
    let samples = &attempt.samples;
    let (start, end) = (attempt.started_at?, samples.last()?.at);
    let length = end.duration_since(start);
    let place = |sample: &Sample| {
        sample.at.duration_since(start).as_secs_f64() / length.as_secs_f64().max(1e-3)
    };
    let points: Vec<_> =
        samples.iter().filter_map(|it| Some((place(it).max(0.0), value(it)?))).collect();
    (!points.is_empty()).then(|| Chart {
        title: title.to_owned(),
        unit,
        lines: vec![Line { name: line.to_owned(), stretches: vec![points] }],
        limits: limits.into_iter().flatten().collect(),
        times: ["start".to_owned(), elapsed(start, start + length / 2), elapsed(start, end)],
    })
}

pub fn in_words(usage: &Usage) -> String {
    let parts = [
        usage.cpu_seconds.map(|seconds| format!("{seconds:.1} s of CPU")),
        usage
            .peak_working_set_bytes
            .filter(|&it| it > 0)
            .map(|bytes| format!("{} at peak", ByteSize(bytes))),
        usage
            .throttled_percent
            .filter(|&it| it >= 1.0)
            .map(|share| format!("throttled {share:.0}%")),
        usage
            .oom_kills
            .filter(|&kills| kills > 0)
            .map(|kills| format!("{kills} killed for memory")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// The worst that was seen of the node during the attempt.
pub fn node_card(state: &NodeState) -> Markup {
    let percent = |value: Option<f64>| value.map(|it| Unit::Percent.show(it));
    let pressures = [
        ("CPU", state.cpu_pressure_percent),
        ("memory", state.memory_pressure_percent),
        ("I/O", state.io_pressure_percent),
    ];
    let pressures = pressures
        .into_iter()
        .filter_map(|(name, value)| Some(format!("{name} {}", percent(value)?)));
    let pressures = pressures.collect::<Vec<_>>().join(", ");
    html! {
        section.card #node-state {
            header { h2 { "The node, at its worst" } (badge(&state.grade)) }
            dl.facts {
                @for problem in &state.problems {
                    (fact("Fault", html! { (problem.check) " " (problem.subject) small { (printable(&problem.summary)) } }))
                }
                @if let Some(celsius) = state.temperature_celsius { (fact("Hottest", Unit::Celsius.show(celsius))) }
                @if let Some(bytes) = state.memory_available_bytes { (fact("Memory", format!("{} available", ByteSize(bytes)))) }
                @if !pressures.is_empty() { (fact("Pressure", pressures)) }
            }
        }
    }
}
