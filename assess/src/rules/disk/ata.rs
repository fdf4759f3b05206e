//! ATA attributes. A drive can say that it passes with hundreds of unreadable sectors.

use nodewell_proto::{AtaAttribute, AtaHealth, DiskKind, Grade, Smart};

use super::{PLAN_TO_REPLACE, REPLACE_NOW, Settings, replace, sectors};
use crate::builder::CheckBuilder;
use crate::limits::Limits;
use crate::rules::listed;
use crate::settings::Limit;
use crate::words::count;

const END_TO_END: u32 = 184;

pub(super) fn grade(check: &mut CheckBuilder, kind: DiskKind, smart: &Smart, policy: &Settings) {
    let Some(ata) = &smart.ata else { return };
    let failing: Vec<_> = ata.attributes.iter().filter(|it| is_failing(it)).map(name).collect();
    if !failing.is_empty() {
        let names = failing.join(", ");
        check.note("failing_attributes", &*names);
        replace(
            check,
            Grade::Fail,
            "failing_attributes",
            format!("at the maker's failure threshold: {names}"),
            REPLACE_NOW,
        );
    }
    // A USB bridge may call an SSD a hard disk.
    let is_flash = kind == DiskKind::Ssd || ata.available_spare_percent.is_some();
    if is_flash {
        spare(check, ata, policy);
    } else {
        let sectors = ata.reallocated_sectors;
        sectors::reallocated(check, "reallocated_sectors", "reallocated sector", sectors, policy);
    }
    end_to_end(check, ata, is_flash);
    // This count also falls, and some SSDs flick it on and off as they work.
    let limits = Limits::new(policy.pending_warn, policy.pending_fail).lasting();
    if let Some(pending) = ata.pending_sectors
        && let Some(grade) = check.level("pending_sectors", pending as f64, limits)
    {
        let summary = match check.cause("pending_sectors") {
            Some(cause) => format!("{}, and now {pending}", count(cause as u64, "pending sector")),
            None => count(pending, "pending sector"),
        };
        replace(check, grade, "pending_sectors", summary, sectors::advice(grade));
    }
    sectors::uncorrectable(
        check,
        "offline_uncorrectable",
        "uncorrectable sector",
        ata.offline_uncorrectable,
        policy,
    );
    sectors::uncorrectable(
        check,
        "reported_uncorrectable",
        "uncorrectable read",
        ata.reported_uncorrectable,
        policy,
    );
    if let Some(errors) = ata.crc_errors {
        let new = check.counter("crc_errors", errors, Limits::NONE, policy.growth_window).seen;
        if let Some(grade) = Limits::warn(policy.crc_growth_warn).reached_by(new) {
            let advice =
                "Reseat or replace its cable or backplane. The drive itself is likely sound.";
            check.fault(
                grade,
                "crc_errors",
                format!("{} on its cable", count(new, "new CRC error")),
                advice,
            );
        }
    }
}

/// Flash retires blocks as a matter of course, and counts them in units of any size. What matters
/// is how much spare is left.
fn spare(check: &mut CheckBuilder, ata: &AtaHealth, policy: &Settings) {
    let by_count = match ata.available_spare_percent {
        Some(_) => Limits::NONE,
        None => Limits::warn(policy.reallocated_fail),
    };
    let reallocated = ata.reallocated_sectors;
    if let Some(sectors) = reallocated {
        check.counter("reallocated_sectors", sectors, by_count, policy.growth_window);
        if let Some(grade) = by_count.reached_by(sectors) {
            let summary =
                format!("{}, and its spare is unknown", count(sectors, "reallocated sector"));
            replace(check, grade, "reallocated_sectors", summary, PLAN_TO_REPLACE);
        }
    }
    let Some(spare) = ata.available_spare_percent else { return };
    check.note_some("spare_threshold_percent", ata.spare_threshold_percent);
    let limits = Limits::new(policy.spare_warn, Limit(ata.spare_threshold_percent.map(f64::from)));
    if let Some(grade) = check.level("available_spare_percent", spare.into(), limits.falling()) {
        let after = reallocated
            .filter(|it| *it > 0)
            .map(|it| format!("after {}", count(it, "reallocation")));
        let summary = listed([format!("{spare}% of its spare is left"), after.unwrap_or_default()]);
        replace(check, grade, "available_spare_percent", summary, sectors::advice(grade));
    }
}

/// Seagate does not mark this attribute as pre-fail, so its drives say that they pass. Some SSDs
/// count the errors that they corrected here too, so only their threshold tells.
fn end_to_end(check: &mut CheckBuilder, ata: &AtaHealth, is_flash: bool) {
    let is_past_threshold =
        ata.attributes.iter().any(|it| it.id == END_TO_END && is_at_threshold(it));
    let Some(errors) = ata.end_to_end_errors.max(is_past_threshold.then_some(1)) else { return };
    check.measure("end_to_end_errors", errors);
    if is_past_threshold || (errors > 0 && !is_flash) {
        let summary =
            format!("{}: data was corrupted inside it", count(errors, "end-to-end error"));
        replace(check, Grade::Warn, "end_to_end_errors", summary, PLAN_TO_REPLACE);
    }
}

fn is_failing(attribute: &AtaAttribute) -> bool {
    attribute.prefail && is_at_threshold(attribute)
}

/// Values and thresholds of 0, 254 and 255 are markers, not measures.
fn is_at_threshold(attribute: &AtaAttribute) -> bool {
    (1..=attribute.threshold()).contains(&attribute.value) && attribute.threshold() < 254
}

/// Only these ids mean the same on nearly every drive.
fn name(attribute: &AtaAttribute) -> String {
    let meaning = match attribute.id {
        1 => "read error rate",
        3 => "spin-up time",
        5 => "reallocated sectors",
        7 => "seek error rate",
        10 => "spin retries",
        END_TO_END => "end-to-end errors",
        id => return format!("attribute {id}"),
    };
    format!("attribute {} ({meaning})", attribute.id)
}
