//! A host's checks in Prometheus's text format, as a report and an aggregator both give them.

use std::fmt::Write;

use nodewell_proto::{Check, Grade, Verdict};

/// A family of gauges. All its series must follow its header.
#[derive(Clone, Copy, PartialEq)]
pub struct Family {
    pub name: &'static str,
    pub help: &'static str,
}

pub const GRADE: Family = Family { name: "grade", help: "1 for this host's grade." };
pub const UNKNOWN_CHECKS: Family =
    Family { name: "unknown_checks", help: "Checks that could not be read." };
pub const TIMESTAMP: Family =
    Family { name: "report_timestamp_seconds", help: "When this report was made." };
pub const CHECK_GRADE: Family =
    Family { name: "check_grade", help: "1 for each check, with its grade." };
pub const CHECK_VALUE: Family = Family {
    name: "check_value",
    help: "Each number in a check's evidence. Its unit is in the key.",
};

/// Writes the series of one host.
pub struct Writer<'a> {
    pub text: &'a mut String,
    /// The `node` label of each series, when there are several hosts.
    pub node: Option<&'a str>,
}

impl Family {
    pub fn header(self) -> String {
        let Self { name, help } = self;
        format!("# HELP nodewell_host_{name} {help}\n# TYPE nodewell_host_{name} gauge\n")
    }
}

impl Writer<'_> {
    pub fn series(&mut self, family: Family, labels: &[(&str, &str)], value: f64) {
        _ = write!(self.text, "nodewell_host_{}", family.name);
        let mut separator = '{';
        for (name, value) in self.node.map(|node| ("node", node)).iter().chain(labels) {
            _ = write!(self.text, "{}{name}=\"", std::mem::replace(&mut separator, ','));
            value.chars().for_each(|character| match character {
                '\\' | '"' => self.text.extend(['\\', character]),
                '\n' => self.text.push_str("\\n"),
                _ => self.text.push(character),
            });
            self.text.push('"');
        }
        _ = writeln!(self.text, "{} {value}", if separator == ',' { "}" } else { "" });
    }

    pub fn grade(&mut self, verdict: Verdict) {
        for grade in [Grade::Pass, Grade::Warn, Grade::Fail, Grade::Unknown] {
            self.series(GRADE, &[("grade", grade.name())], f64::from(grade == verdict.grade));
        }
    }

    pub fn check_grade(&mut self, check: &Check) {
        self.of_check(CHECK_GRADE, check, ("grade", check.grade().name()), 1.0);
    }

    /// Writes nothing if that evidence is not a number.
    pub fn check_value(&mut self, check: &Check, key: &str) {
        if let Some(value) = check.number(key) {
            self.of_check(CHECK_VALUE, check, ("key", key), value);
        }
    }

    fn of_check(&mut self, family: Family, check: &Check, more: (&str, &str), value: f64) {
        let Check { id, subject, identity, .. } = check;
        self.series(
            family,
            &[("check", id), ("subject", subject), ("identity", identity), more],
            value,
        );
    }
}
