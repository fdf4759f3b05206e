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
const MIN_WEAR_FOR_AVERAGE: u64 = 10;
/// A forecast beyond this is not worth a summary's space.
const MAX_SHOWN_SECONDS: u64 = 730 * DAY;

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
    let seconds = seconds_left(used, smart.power_on_hours, growth).map(|it| it / DAY * DAY);
    check.note_some("endurance_days_left", seconds.map(|seconds| seconds / DAY));
    let forecast = seconds
        .filter(|seconds| *seconds < MAX_SHOWN_SECONDS)
        .map(|seconds| format!("reaches rated endurance in about {}", roughly(seconds)));

    let is_soon = seconds.is_some_and(|seconds| seconds <= policy.endurance_warn_within.0);
    if let Some(grade) = limits.reached_by(used).or(is_soon.then_some(Grade::Warn)) {
        let at_least = if smart.wear_saturated { "worn out: at least " } else { "" };
        let summary = super::listed([
            format!("{at_least}{used}% of rated endurance used"),
            forecast.clone().unwrap_or_default(),
        ]);
        replace(check, grade, "percentage_used", summary, PLAN_TO_REPLACE);
    }
    forecast.unwrap_or_default()
}

/// By the wear that was seen, or else by the average of the drive's life. That may come from
/// another use, so it counts only until the drive has been seen to wear more slowly.
fn seconds_left(used: u64, hours: Option<u64>, growth: Growth) -> Option<u64> {
    let left = 100u64.checked_sub(used).filter(|left| *left > 0)?;
    seconds_until(left, growth).or_else(|| {
        let hours = hours.filter(|hours| *hours > 0 && used >= MIN_WEAR_FOR_AVERAGE)?;
        let average = hours.saturating_mul(3600).saturating_mul(left) / used;
        Some(average.max(left.saturating_mul(growth.watched_seconds) / (growth.seen + 1)))
    })
}

/// How long a counter takes to grow by `left` more. One step, or under a day, is no rate.
pub(super) fn seconds_until(left: u64, growth: Growth) -> Option<u64> {
    (left > 0 && growth.seen >= 2 && growth.watched_seconds >= DAY)
        .then(|| left.saturating_mul(growth.watched_seconds) / growth.seen)
}

pub(super) fn roughly(seconds: u64) -> String {
    span(seconds.max(DAY))
}
