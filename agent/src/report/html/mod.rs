//! The report as one HTML file for a vendor. It has no script, and loads nothing.

mod markup;
mod plot;

use std::time::Duration;

use nodewell_assess::parts::{Part, parts};
use nodewell_assess::summary::CounterGrowth;
use nodewell_assess::words::{binary_size, count};
use nodewell_proto::{Check, Facts, Grade};

use self::markup::Markup;
use super::model::{Report, Watch};
use super::timeline::Plot;
use super::words::{clock, hardware};

const PLOTS: [(Plot, &str); 4] = [
    (Plot::Temperature, "Temperature, in °C"),
    (Plot::Load, "Load, in percent of the time"),
    (Plot::Throughput, "Load on the disks, in MB/s"),
    (Plot::Errors, "New errors"),
];

pub(super) fn render(report: &Report) -> String {
    let mut page = Markup::default();
    let (grade, headline) = report.headline();
    page.raw(concat!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n",
        "<meta name=\"viewport\" content=\"width=device-width\">\n",
        "<meta http-equiv=\"Content-Security-Policy\" ",
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n",
        "<style>\n",
        include_str!("style.css"),
        "</style>\n",
    ));
    page.element("title", "", format!("{}: {headline}", report.node));
    page.raw("\n<h1>").text(&report.node).raw(": ").element("span", grade.name(), headline);
    page.raw("</h1>\n").element("p", "", hardware(&report.facts));
    let time = humantime::format_rfc3339_seconds(report.time);
    page.element("p", "", format!("Measured at {time} by nodewell-agent {}", report.agent_version));

    let checks = |is_wanted: fn(&Check) -> bool, row: &dyn Fn(&Check) -> Vec<String>| {
        let wanted = report.checks.iter().filter(|check| is_wanted(check));
        wanted.map(|check| (check.grade().name(), row(check))).collect()
    };
    page.table(
        "Findings",
        &["Grade", "Check", "Part", "Finding", "Advice"],
        checks(|it| !matches!(it.grade(), Grade::Pass | Grade::Skip), &|it| {
            finding(it, &report.facts)
        }),
    );
    page.table(
        "Expected and found",
        &["Grade", "Check", "Expected", "Found"],
        checks(is_expectation, &expectation),
    );
    let heads = ["Part", "Name", "Model", "Size", "Serial or address", "Firmware", "Link"];
    page.table("Parts", &heads, part_rows(report).into_iter().map(|row| ("", row)).collect());
    if let Some(watch) = &report.watch {
        plots(&mut page, watch);
    }
    let grown = report.growth.iter().flatten().filter(|it| it.growth.as_number() > Some(0.0));
    page.table(
        "Counters that grew",
        &["Check", "Part", "Counter", "From", "To"],
        grown.map(growth).collect(),
    );
    page.table(
        "What passed",
        &["Grade", "Check", "Part", "Measured"],
        checks(|it| it.grade() == Grade::Pass && !is_expectation(it), &|it| {
            finding(it, &report.facts)[..4].to_vec()
        }),
    );
    page.raw("</html>\n");
    page.finish()
}

fn is_expectation(check: &Check) -> bool {
    check.text("expected").is_some()
}

fn finding(check: &Check, facts: &Facts) -> Vec<String> {
    let identity = check.device.as_ref().map_or(&check.identity, |device| &device.identity);
    let gpus = facts.gpus.iter().map(|it| (&it.identity, &it.serial));
    let mut devices = gpus.chain(facts.disks.iter().map(|it| (&it.identity, &it.serial)));
    let serial = devices.find(|it| it.0 == identity && !it.1.is_empty()).map(|it| &**it.1);
    let part = match check.text("serial").or(serial).filter(|_| check.grade() != Grade::Pass) {
        Some(serial) => format!("{}, serial {serial}", check.subject),
        None => check.subject.clone(),
    };
    vec![
        check.grade().name().to_owned(),
        check.id.clone(),
        part,
        check.summary.clone(),
        check.advice.clone(),
    ]
}

fn expectation(check: &Check) -> Vec<String> {
    let text = |key| check.text(key).unwrap_or_default();
    [check.grade().name(), &check.id, text("expected"), text("found")].map(str::to_owned).into()
}

fn growth(it: &CounterGrowth) -> (&'static str, Vec<String>) {
    (
        "",
        vec![
            it.id.clone(),
            it.subject.clone(),
            it.key.clone(),
            it.from.to_string(),
            it.to.to_string(),
        ],
    )
}

fn part_rows(report: &Report) -> Vec<Vec<String>> {
    let mut parts = parts(&report.facts);
    if let Some(bytes) = report.facts.ram.as_ref().and_then(|ram| ram.total_bytes) {
        let position = parts.iter().take_while(|it| ["Machine", "CPU"].contains(&it.kind)).count();
        parts
            .insert(position, Part { kind: "Memory", size: binary_size(bytes), ..Part::default() });
    }
    let row = |it: Part| {
        vec![it.kind.to_owned(), it.name, it.model, it.size, it.serial, it.firmware, it.link]
    };
    parts.into_iter().map(row).collect()
}

fn plots(page: &mut Markup, watch: &Watch) {
    let time = clock(Duration::from_secs(watch.seconds));
    page.element("h2", "", format!("A watch of {time}, in {}", count(watch.samples, "sample")));
    for (kind, title) in PLOTS {
        plot::draw(page, title, watch.timeline.of(kind).collect(), watch.seconds.max(1) as f64);
    }
}
