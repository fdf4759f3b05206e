//! The bad-sector counts that ATA and SCSI disks have in common.

use super::{PLAN_TO_REPLACE, REPLACE_NOW, Settings, replace, wear};
use crate::builder::CheckBuilder;
use crate::limits::Limits;
use crate::words::count;

pub(super) fn advice(grade: nodewell_proto::Grade) -> &'static str {
    if grade == nodewell_proto::Grade::Fail { REPLACE_NOW } else { PLAN_TO_REPLACE }
}

/// Sectors that the drive has replaced with spares.
pub(super) fn reallocated(
    check: &mut CheckBuilder,
    key: &'static str,
    noun: &str,
    sectors: Option<u64>,
    policy: &Settings,
) {
    let Some(sectors) = sectors else { return };
    let limits = Limits::new(policy.reallocated_warn, policy.reallocated_fail);
    let growth = check.counter(key, sectors, limits, policy.growth_window);
    let growing = Limits::warn(policy.reallocated_growth_warn).reached_by(growth.seen);
    let Some(grade) = limits.reached_by(sectors).or(growing) else { return };
    let mut summary = count(sectors, noun);
    if growth.seen > 0 {
        summary += &format!(", {} of them new", growth.seen);
    }
    let left = limits.fail.map_or(0, |limit| (limit as u64).saturating_sub(sectors));
    if let Some(seconds) = wear::seconds_until(left, growth) {
        check.note("failure_days_left", seconds / 86_400);
        summary += &format!(
            ", reaching the limit of {} in about {}",
            policy.reallocated_fail,
            wear::roughly(seconds)
        );
    }
    replace(check, grade, key, summary, advice(grade));
}

pub(super) fn uncorrectable(
    check: &mut CheckBuilder,
    key: &'static str,
    noun: &str,
    errors: Option<u64>,
    policy: &Settings,
) {
    let Some(errors) = errors else { return };
    let limits = Limits::new(policy.uncorrectable_warn, policy.uncorrectable_fail);
    check.counter(key, errors, limits, policy.growth_window);
    if let Some(grade) = limits.reached_by(errors) {
        replace(check, grade, key, count(errors, noun), advice(grade));
    }
}
