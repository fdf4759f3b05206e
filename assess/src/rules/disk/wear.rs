//! How much of a flash drive's rated endurance is used, and when all of it will be.

use nodewell_proto::{Grade, Smart};

use super::{PLAN_TO_REPLACE, REPLACE_NOW, Settings, replace};
use crate::builder::CheckBuilder;
use crate::history::Growth;
use crate::limits::Limits;
use crate::settings::Span;
use crate::words::span;

const DAY: u64 = 86_400;
const RATE_WINDOW: Span = Span(90 * DAY);
/// Below this, one step of the drive's whole percentages is much of the total.
const LEAST_WEAR_FOR_AVERAGE: u64 = 10;
/// A forecast beyond this is not worth a summary's space.
const LONGEST_SHOWN: u64 = 730 * DAY;

/// Gives the forecast in words, or nothing.
pub(super) fn grade(check: &mut CheckBuilder, smart: &Smart, policy: &Settings) -> String {
    if let Some(mmc) = smart.mmc {
        check.note("pre_eol", mmc.pre_eol);
        match mmc.pre_eol {
            2 => replace(
                check,
                Grade::Warn,
                "pre_eol",
                "80% of its reserved blocks are used",
                PLAN_TO_REPLACE,
            ),
            3 => replace(
                check,
                Grade::Fail,
                "pre_eol",
                "its reserved blocks are nearly gone",
                REPLACE_NOW,
            ),
            _ => {}
        }
    }
    let Some(used) = smart.percentage_used.map(u64::from) else { return String::new() };
    let limits = Limits::new(policy.endurance_warn, policy.endurance_fail);
    let growth = check.counter("percentage_used", used, limits, RATE_WINDOW);
    let left = 100u64.saturating_sub(used);
    let observed = seconds_until(left, growth);
    // The average over its life may come from another use, so it informs and never alarms.
    let average = smart
        .power_on_hours
        .filter(|hours| *hours > 0 && used >= LEAST_WEAR_FOR_AVERAGE && left > 0);
    let seconds =
        observed.or(average.map(|hours| hours.saturating_mul(3600).saturating_mul(left) / used));
    check.note_some("endurance_days_left", seconds.map(|seconds| seconds / DAY));
    let forecast = seconds
        .filter(|seconds| *seconds < LONGEST_SHOWN)
        .map(|seconds| format!("reaches rated endurance in about {}", roughly(seconds)));

    let is_soon = observed.is_some_and(|seconds| seconds <= policy.endurance_warn_within.0);
    if let Some(grade) = limits.reached_by(used).or(is_soon.then_some(Grade::Warn)) {
        let summary = super::listed([
            format!("{used}% of rated endurance used"),
            forecast.clone().unwrap_or_default(),
        ]);
        replace(check, grade, "percentage_used", summary, PLAN_TO_REPLACE);
    }
    forecast.unwrap_or_default()
}

/// How long a counter takes to grow by `left` more. One step, or under a day, is no rate.
pub(super) fn seconds_until(left: u64, growth: Growth) -> Option<u64> {
    (left > 0 && growth.seen >= 2 && growth.watched_seconds >= DAY)
        .then(|| left.saturating_mul(growth.watched_seconds) / growth.seen)
}

pub(super) fn roughly(seconds: u64) -> String {
    span(seconds.max(DAY))
}
