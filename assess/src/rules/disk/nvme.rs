//! The NVMe health log. Its count of error-log entries is not judged: drivers add to it by asking
//! for features that a drive lacks.

use nodewell_proto::{Grade, MAX_EXACT_INTEGER, Smart};

use super::{COOL_IT, PLAN_TO_REPLACE, REPLACE_NOW, Settings, replace};
use crate::builder::CheckBuilder;
use crate::limits::Limits;
use crate::words::count;

const SPARE: u32 = 1;
const TEMPERATURE: u32 = 1 << 1;
const RELIABILITY: u32 = 1 << 2;
const READ_ONLY: u32 = 1 << 3;
const BACKUP: u32 = 1 << 4;

pub(super) fn grade(check: &mut CheckBuilder, smart: &Smart, policy: &Settings) {
    let Some(nvme) = &smart.nvme else { return };
    let is_set = |bit| nvme.critical_warning & bit != 0;
    check.note("critical_warning", nvme.critical_warning);
    check.note_some("spare_threshold_percent", nvme.spare_threshold_percent);
    check.note_some("error_log_entries", nvme.error_log_entries);
    check.note_some("unsafe_shutdowns", nvme.unsafe_shutdowns);
    if let Some(spare) = nvme.available_spare_percent {
        check.level("available_spare_percent", spare.into(), Limits::NONE.falling());
    }

    if is_set(READ_ONLY) {
        replace(
            check,
            Grade::Fail,
            "read_only",
            "the drive has made itself read-only",
            REPLACE_NOW,
        );
    }
    let spare = nvme.available_spare_percent.zip(nvme.spare_threshold_percent);
    let is_spare_low = is_set(SPARE) || spare.is_some_and(|(spare, threshold)| spare < threshold);
    if is_spare_low {
        let summary = match spare.filter(|(spare, threshold)| spare < threshold) {
            Some((spare, threshold)) => {
                format!("{spare}% of its spare is left, below its threshold of {threshold}%")
            }
            None => "its spare is below its threshold".to_owned(),
        };
        let measure = if spare.is_some() { "available_spare_percent" } else { "spare_low" };
        replace(check, Grade::Fail, measure, summary, REPLACE_NOW);
    }
    if is_set(RELIABILITY) {
        if smart.percentage_used() >= 100 && !is_spare_low && nvme.media_errors == Some(0) {
            let summary = "its reliability warning is due to wear alone: its spare is intact";
            replace(check, Grade::Warn, "reliability_degraded", summary, PLAN_TO_REPLACE);
        } else {
            replace(
                check,
                Grade::Fail,
                "reliability_degraded",
                "the drive says that it is no longer reliable",
                REPLACE_NOW,
            );
        }
    }
    if is_set(BACKUP) {
        replace(
            check,
            Grade::Fail,
            "backup_failed",
            "its power-loss protection has failed",
            REPLACE_NOW,
        );
    }
    if is_set(TEMPERATURE) {
        check
            .fault(
                Grade::Warn,
                "temperature_warning",
                "its temperature is outside its limits",
                COOL_IT,
            )
            .recurring();
    }
    if is_set(!(SPARE | TEMPERATURE | RELIABILITY | READ_ONLY | BACKUP)) {
        let summary = format!("it has raised critical warning {:#04x}", nvme.critical_warning);
        check.fault(Grade::Warn, "other_warning", summary, "`nvme smart-log -H` names it.");
    }

    let Some(errors) = nvme.media_errors else { return };
    let limits = Limits::warn(policy.media_errors_warn);
    let new = check.counter("media_errors", errors, limits, policy.growth_window).seen;
    if errors >= MAX_EXACT_INTEGER {
        let advice = "This is likely a bug in its firmware. Update that, or acknowledge this.";
        check.fault(
            Grade::Warn,
            "media_errors",
            "it reports an impossible number of media errors",
            advice,
        );
    } else if let Some(grade) = Limits::fail(policy.media_errors_growth_fail).reached_by(new) {
        replace(
            check,
            grade,
            "media_errors",
            format!("{}, {new} of them new", count(errors, "media error")),
            REPLACE_NOW,
        );
    } else if let Some(grade) = limits.reached_by(errors) {
        let advice =
            "Data was lost on it once. Check your backups, and replace it if the count grows.";
        check.fault(grade, "media_errors", count(errors, "media error"), advice);
    }
}
