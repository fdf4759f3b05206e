//! The report in Prometheus's text format, for node_exporter's textfile directory.

use std::time::UNIX_EPOCH;

use super::model::Report;
use crate::prometheus::{CHECK_GRADE, CHECK_VALUE, GRADE, TIMESTAMP, UNKNOWN_CHECKS, Writer};

pub(super) fn render(report: &Report) -> String {
    let mut text = GRADE.header();
    let mut out = Writer { text: &mut text, node: None };
    out.grade(report.verdict);
    let time = report.time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    for (family, value) in
        [(UNKNOWN_CHECKS, report.verdict.unknown.into()), (TIMESTAMP, time as f64)]
    {
        out.text.push_str(&family.header());
        out.series(family, &[], value);
    }
    out.text.push_str(&CHECK_GRADE.header());
    report.checks.iter().for_each(|check| out.check_grade(check));
    out.text.push_str(&CHECK_VALUE.header());
    for check in &report.checks {
        check.evidence.keys().for_each(|key| out.check_value(check, key));
    }
    text
}
