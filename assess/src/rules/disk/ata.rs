//! ATA attributes. A drive can say that it passes with hundreds of unreadable sectors.

use nodewell_proto::{AtaAttribute, Grade, Smart};

use super::{REPLACE_NOW, Settings, replace, sectors};
use crate::builder::CheckBuilder;
use crate::limits::Limits;
use crate::words::count;

pub(super) fn grade(check: &mut CheckBuilder, smart: &Smart, policy: &Settings) {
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
    sectors::reallocated(
        check,
        "reallocated_sectors",
        "reallocated sector",
        ata.reallocated_sectors,
        policy,
    );
    // This count also falls, and some SSDs flick it on and off as they work.
    let limits = Limits::new(policy.pending_warn, policy.pending_fail).lasting();
    if let Some(pending) = ata.pending_sectors
        && let Some(grade) = check.level("pending_sectors", pending as f64, limits)
    {
        replace(
            check,
            grade,
            "pending_sectors",
            count(pending, "pending sector"),
            sectors::advice(grade),
        );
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

/// Values and thresholds of 0, 254 and 255 are markers, not measures.
fn is_failing(attribute: &AtaAttribute) -> bool {
    attribute.prefail
        && (1..=attribute.threshold()).contains(&attribute.value)
        && attribute.threshold() < 254
}

/// Only these ids mean the same on nearly every drive.
fn name(attribute: &AtaAttribute) -> String {
    let meaning = match attribute.id {
        1 => "read error rate",
        3 => "spin-up time",
        5 => "reallocated sectors",
        7 => "seek error rate",
        10 => "spin retries",
        184 => "end-to-end errors",
        id => return format!("attribute {id}"),
    };
    format!("attribute {} ({meaning})", attribute.id)
}
