//! The report in Prometheus's text format, for node_exporter's textfile directory.

use std::time::UNIX_EPOCH;

use nodewell_proto::{Check, Grade};

use super::model::Report;

pub(super) fn render(report: &Report) -> String {
    let mut text = String::new();
    let mut family = |name: &str, help: &str, series: Vec<(String, f64)>| {
        text += &format!("# HELP nodewell_host_{name} {help}\n# TYPE nodewell_host_{name} gauge\n");
        text.extend(
            series.iter().map(|(labels, value)| format!("nodewell_host_{name}{labels} {value}\n")),
        );
    };
    let is_grade = |grade: Grade| {
        (labels(&[("grade", grade.name())]), f64::from(grade == report.verdict.grade))
    };
    let grades = [Grade::Pass, Grade::Warn, Grade::Fail, Grade::Unknown];
    family("grade", "1 for this host's grade.", grades.map(is_grade).into());
    family(
        "unknown_checks",
        "Checks that could not be read.",
        vec![(String::new(), report.verdict.unknown.into())],
    );
    let time = report.time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    family(
        "report_timestamp_seconds",
        "When this report was made.",
        vec![(String::new(), time as f64)],
    );

    let grade = |check| (check_labels(check, ("grade", Check::grade(check).name())), 1.0);
    family(
        "check_grade",
        "1 for each check, with its grade.",
        report.checks.iter().map(grade).collect(),
    );
    let numbers = report.checks.iter().flat_map(|check| {
        let number = |key: &String| Some((check_labels(check, ("key", key)), check.number(key)?));
        check.evidence.keys().filter_map(number)
    });
    family(
        "check_value",
        "Each number in a check's evidence. Its unit is in the key.",
        numbers.collect(),
    );
    text
}

fn check_labels(check: &Check, more: (&str, &str)) -> String {
    labels(&[
        ("check", &check.id),
        ("subject", &check.subject),
        ("identity", &check.identity),
        more,
    ])
}

fn labels(pairs: &[(&str, &str)]) -> String {
    let escaped =
        |value: &str| value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    let pairs: Vec<_> =
        pairs.iter().map(|(name, value)| format!("{name}=\"{}\"", escaped(value))).collect();
    format!("{{{}}}", pairs.join(","))
}
