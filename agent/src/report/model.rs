//! A report, as each format gets it. Its JSON is a stored format.

use std::time::{Duration, SystemTime};

use nodewell_assess::summary::{CounterGrowth, Peak};
use nodewell_proto::{Check, Facts, Grade, Verdict};
use serde::Serialize;

use super::timeline::Timeline;
use super::words::clock;

/// Schema 2 only adds fields, such as `faults` and `device` on each check.
pub(super) const SCHEMA: u32 = 2;

#[derive(Serialize)]
pub(super) struct Report {
    pub schema: u32,
    pub node: String,
    #[serde(flatten)]
    pub verdict: Verdict,
    #[serde(serialize_with = "rfc_3339")]
    pub time: SystemTime,
    pub agent_version: &'static str,
    /// The worst first.
    pub checks: Vec<Check>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watch: Option<Watch>,
    /// Present with `--for` or `--baseline`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub growth: Option<Vec<CounterGrowth>>,
    pub facts: Facts,
}

#[derive(Serialize)]
pub(super) struct Watch {
    pub seconds: u64,
    pub samples: u64,
    pub interrupted: bool,
    pub peaks: Vec<Peak>,
    #[serde(skip)]
    pub timeline: Timeline,
}

impl Report {
    /// A watch that was cut short has proved nothing, unless it found a failure.
    pub fn is_incomplete(&self) -> bool {
        self.verdict.grade != Grade::Fail
            && self.watch.as_ref().is_some_and(|watch| watch.interrupted)
    }

    pub fn headline(&self) -> (Grade, String) {
        match self.watch.as_ref().filter(|_| self.is_incomplete()) {
            Some(watch) => {
                let time = clock(Duration::from_secs(watch.seconds));
                (
                    Grade::Unknown,
                    format!("no verdict, since the watch was interrupted after {time}"),
                )
            }
            None => (self.verdict.grade, self.verdict.to_string()),
        }
    }
}

fn rfc_3339<S: serde::Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&humantime::format_rfc3339_seconds(*time))
}
