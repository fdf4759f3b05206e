//! disk.smart: what holds for every kind of disk.

mod ata;
mod nvme;
mod scsi;
mod sectors;
mod wear;

use nodewell_proto::{
    Attachment, CheckId, DeviceClass, Disk, DiskKind, DiskProtocol, Grade, Obstacle, Remedy, Smart,
    SmartSource, Unread,
};

use super::thermal::{self, SensorLimits};
use crate::builder::CheckBuilder;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects, Vanished};
use crate::limits::Limits;
use crate::rules::{is_a_pods, listed};
use crate::settings::{Limit, Percent, Span, settings};
use crate::words::{count, span};

pub(crate) const SMART: Descriptor = Descriptor {
    title: "The health of each disk",
    reads: "NVMe, ATA or SCSI health from the first source that answers: the agent's own ioctl, \
        the dump in `/run/nodewell/smart`, udisks2, sysfs. For eMMC, `life_time` and \
        `pre_eol_info`.",
    judges: "Any disk fails on its own verdict, when it is offline, disabled or gone, and for \
        {self_test_fails_for} after a failed self-test; only a long test that passes clears a \
        long one that failed. It warns from {endurance_warn}% of rated endurance, and when 100% \
        is forecast within {endurance_warn_within}. The forecast goes by the wear that was seen, \
        or else by the average of the drive's life.\n\
        NVMe fails with spare below its threshold, with the read-only, reliability or backup \
        bit, and with media errors growing. It warns from {media_errors_warn} media error, \
        with the temperature bit, and when the reliability bit stands only for used-up \
        endurance.\n\
        ATA fails with a pre-fail attribute at its threshold and from {pending_fail} pending \
        sectors. It warns from {pending_warn} pending, from {uncorrectable_warn} uncorrectable \
        and from {crc_growth_warn} new CRC errors.\n\
        A hard disk warns from 1 end-to-end error, and from {reallocated_warn} reallocated sectors or \
        when they grow. It fails from {reallocated_fail}. A SATA SSD warns with {spare_warn}% of its spare left, and fails \
        at its maker's threshold. If its spare is unknown, it warns from {reallocated_fail} \
        reallocated sectors.\n\
        SCSI is judged as a hard disk is, by its grown defects and uncorrected errors.\n\
        Growing means within {growth_window}. A dump older than {stale_after} is stale: it \
        warns, and its faults still count.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Each {
        lists: &[DeviceClass::Disk],
        none: "no disk",
        vanished: Vanished::Missed {
            grade: Grade::Fail,
            advice: "Look at the kernel log, then check its cable or slot.",
        },
    },
};

settings! {
    /// disk.smart
    [disk]
    /// An error count that grew within this time is growing.
    growth_window: Span = "7d",
    /// An older reading is stale.
    stale_after: Span = "1h",
    /// The percentage of rated endurance that is used.
    endurance_warn: Limit = 90,
    endurance_fail: Limit = "off",
    /// Warn when 100% is forecast within this time.
    endurance_warn_within: Span = "60d",
    /// The share of a SATA SSD's spare blocks that is left.
    spare_warn: Percent = 50,
    /// Reallocated sectors of a hard disk, and grown defects of SCSI.
    reallocated_warn: Limit = 17,
    reallocated_fail: Limit = 261,
    reallocated_growth_warn: Limit = 1,
    pending_warn: Limit = 2,
    pending_fail: Limit = 100,
    uncorrectable_warn: Limit = 1,
    uncorrectable_fail: Limit = "off",
    /// Errors on the cable.
    crc_growth_warn: Limit = 10,
    /// NVMe media errors.
    media_errors_warn: Limit = 1,
    media_errors_growth_fail: Limit = 1,
    /// A failed self-test fails the drive for this much of its running time, and then warns.
    self_test_fails_for: Span = "30d",
}

const REPLACE_NOW: &str = "Copy its data off and replace this drive now.";
const PLAN_TO_REPLACE: &str = "Plan to replace this drive.";
const REPLACE_IF_IT_STAYS: &str = "`smartctl -H` names it. Plan to replace this drive if it stays.";
const REPLACE_IF_TEST_FAILS: &str =
    "Run a long self-test (`smartctl -t long`). If it fails too, replace this drive.";
const COOL_IT: &str = "Improve the airflow over this drive.";
const ENABLE_DUMP: &str = "Enable the SMART dump: `sudo systemctl enable --now \
    nodewell-smart-dump.timer`. \
    For one reading, run `sudo nodewell-agent smart-dump`.";
const RENEW_DUMP: &str =
    "Run `sudo nodewell-agent smart-dump`, and check that nodewell-smart-dump.timer is active.";

type Thermal<'a> = (&'a thermal::Settings, &'a [SensorLimits]);

pub(crate) fn grade(context: &mut Context, policy: &Settings, thermal: Thermal) {
    let (facts, is_guest) = (context.facts, context.is_guest());
    for disk in &facts.disks {
        let mut check = context.check(CheckId::DiskSmart, &disk.name, &disk.identity);
        // A hypervisor or a storage driver attaches a pod's volume as any other disk, and detaches
        // it once it is unmounted.
        let is_virtual = is_guest || disk.location.contains("tcm_loop");
        let is_mounted_by_pod = disk.block_devices.iter().any(|it| is_a_pods(facts, it));
        let is_a_volume = is_virtual && check.has_held("volume", is_mounted_by_pod);
        let is_detachable = disk.detachable || is_a_volume;
        let attachment = if is_detachable { Attachment::Detachable } else { Attachment::Fitted };
        let place = if disk.bay.is_empty() { &disk.location } else { &disk.bay };
        check.stands_for(DeviceClass::Disk, attachment, &disk.model, place);
        if is_detachable {
            check.may_lapse();
        }
        // A guest's NVMe drive may be a real one, with a health of its own.
        if is_a_volume && disk.protocol() == DiskProtocol::Scsi {
            check.skip("a pod's volume");
        } else {
            grade_disk(check, disk, policy, thermal);
        }
    }
}

/// A fault whose advice is to replace the drive: now, soon, or if the fault is confirmed.
fn replace(
    check: &mut CheckBuilder,
    grade: Grade,
    key: &'static str,
    summary: impl Into<String>,
    advice: &str,
) {
    check.fault(grade, key, summary, advice).remedy(Remedy::Replace);
}

fn grade_disk(mut check: CheckBuilder, disk: &Disk, policy: &Settings, thermal: Thermal) {
    check.note("model", &*disk.model);
    check.note("serial", &*disk.serial);
    check.note("slot", &*disk.slot);
    check.label_part(label(disk));
    check.note("firmware", &*disk.firmware);
    check.note_some("size_bytes", disk.size_bytes);
    check.note_some("detachable", disk.detachable.then_some(true));
    if disk.protocol() == DiskProtocol::None {
        return check.skip("virtual or removable: no health data");
    }
    kernels_view(&mut check, disk);
    if disk.asleep {
        check.may_lapse();
    }
    let Some(smart) = &disk.smart else {
        check.note("source", "sysfs");
        if disk.temperature_alarm {
            let summary = "its temperature alarm is set";
            check.fault(Grade::Warn, "temperature_warning", summary, COOL_IT).recurring();
        } else if !disk.asleep {
            check.rule_out(&["temperature_warning"]);
        }
        explain_unread(&mut check, disk.unread.as_ref());
        return check.unknown(disk.unread.as_ref());
    };
    check.measure("source", <&str>::from(smart.source()));
    check.note_some("power_on_hours", smart.power_on_hours);
    check.note_some("power_cycles", smart.power_cycles);
    if smart.passed == Some(false) {
        replace(
            &mut check,
            Grade::Fail,
            "predicts_failure",
            "the drive says that it is failing",
            REPLACE_NOW,
        );
    }
    let forecast = wear::grade(&mut check, smart, policy);
    nvme::grade(&mut check, smart, policy);
    ata::grade(&mut check, disk.kind(), smart, policy);
    scsi::grade(&mut check, smart, policy);
    self_test(&mut check, smart, policy);
    // This comes last: among equal faults the first gives the advice, and advice to replace the
    // drive matters more.
    temperature(&mut check, disk, smart, thermal);
    explain_unread(&mut check, smart.unread.as_ref());
    let age = age(&mut check, disk, smart, policy);
    check.finish(listed([
        disk.model.clone(),
        smart.temperature_celsius.map(|celsius| format!("{celsius} °C")).unwrap_or_default(),
        smart.power_on_hours.map(|hours| count(hours, "hour")).unwrap_or_default(),
        match smart.percentage_used {
            Some(used) => format!("{used}% worn"),
            None if matches!(disk.kind(), DiskKind::Ssd | DiskKind::Nvme) => {
                "wear unknown".to_owned()
            }
            None => String::new(),
        },
        forecast,
        age,
    ]));
}

/// Tells whoever pulls the drive which one it is. The kernel's name for it is not on the drive.
pub(crate) fn label(disk: &Disk) -> String {
    match (&*disk.serial, &*disk.slot) {
        ("", "") => String::new(),
        ("", slot) => format!(" It is in {slot}."),
        (serial, "") => format!(" Its serial is {serial}."),
        (serial, slot) => format!(" Its serial is {serial}, and it is in {slot}."),
    }
}

/// Grades the kernel's state of the disk, which any user can read.
fn kernels_view(check: &mut CheckBuilder, disk: &Disk) {
    const ADVICE: &str = "Look at the kernel log, then check its cable or slot. If it does not \
        come back, replace it.";
    let advice = || format!("{ADVICE}{}", label(disk));
    if ["offline", "transport-offline", "dead"].contains(&&*disk.state) {
        check.note("state", &*disk.state);
        check.fault(
            Grade::Fail,
            "state",
            format!("the kernel has given it up as {}", disk.state),
            advice(),
        );
    } else if ["running", "live"].contains(&&*disk.state) {
        check.rule_out(&["state"]);
    }
    // libata disables a dead disk without detaching it.
    let is_scsi = matches!(disk.protocol(), DiskProtocol::Ata | DiskProtocol::Scsi);
    match disk.size_bytes {
        Some(0) if is_scsi && !disk.detachable => {
            check.fault(
                Grade::Fail,
                "disabled",
                "the kernel has disabled it: its size is 0",
                advice(),
            );
        }
        Some(_) => check.rule_out(&["disabled"]),
        None => {}
    }
}

fn explain_unread(check: &mut CheckBuilder, why: Option<&Unread>) {
    let Some(why) = why else { return };
    let summary = format!("no health data: {}", why.detail);
    match why.obstacle() {
        Obstacle::Denied | Obstacle::Missing => check.doubt(
            "SMART needs privileges or a \
            dump",
            ENABLE_DUMP,
        ),
        Obstacle::Garbled => check.doubt(summary, RENEW_DUMP),
        Obstacle::Unsupported => check.doubt(
            summary,
            "Behind a RAID controller, watch the disks with its maker's tool. Then switch this \
             check off in the policy.",
        ),
        Obstacle::Failed | Obstacle::TimedOut | Obstacle::Asleep => check.unread(Some(why)),
    }
}

/// An NVMe drive has a warning bit and sensors of its own. The others often have only this.
fn temperature(check: &mut CheckBuilder, disk: &Disk, smart: &Smart, (policy, overrides): Thermal) {
    let Some(celsius) = smart.temperature_celsius.map(f64::from) else { return };
    let own = smart
        .scsi
        .and_then(|scsi| scsi.trip_celsius)
        .map(f64::from)
        .and_then(thermal::plausible_limit);
    let limit = match disk.kind() {
        DiskKind::Nvme => Limit(None),
        _ if own.is_some() => Limit(own),
        DiskKind::Hdd => policy.hdd_warn,
        DiskKind::Ssd | DiskKind::Unspecified => policy.ssd_warn,
    };
    let set = SensorLimits::find(overrides, [&disk.name, &disk.identity]);
    let warn = set.and_then(|set| set.warn).unwrap_or(limit);
    let fail = set.and_then(|set| set.fail).unwrap_or(Limit(None));
    let limits = Limits::new(warn, fail).clearing_by(policy.hysteresis.0.unwrap_or(0.0)).lasting();
    if let Some(grade) = check.level("temperature_celsius", celsius, limits) {
        let limit = if grade == Grade::Fail { fail } else { warn };
        let reading = thermal::degrees(check, "temperature_celsius", celsius);
        let summary = format!("{reading}, with a limit of {limit} °C");
        check.fault(grade, "temperature_celsius", summary, COOL_IT);
    }
}

fn self_test(check: &mut CheckBuilder, smart: &Smart, policy: &Settings) {
    let Some(test) = &smart.self_test else { return };
    check.note("self_test", if test.passed { "passed" } else { &*test.failure });
    if test.passed {
        return;
    }
    let seconds_ago = test.hours_ago.map(|hours| hours.saturating_mul(3600));
    let summary = format!("a self-test ended with {}", test.failure);
    if seconds_ago.is_some_and(|ago| ago <= policy.self_test_fails_for.0) {
        replace(check, Grade::Fail, "self_test", summary, REPLACE_NOW);
    } else {
        replace(check, Grade::Warn, "self_test", summary, REPLACE_IF_TEST_FAILS);
    }
}

/// Says how old the reading is, once that matters.
fn age(check: &mut CheckBuilder, disk: &Disk, smart: &Smart, policy: &Settings) -> String {
    let is_stale = smart.age_seconds > policy.stale_after.0;
    if !is_stale && !disk.asleep {
        return String::new();
    }
    // Whole minutes, so that the check does not change in every sample.
    check.note("age_seconds", smart.age_seconds / 60 * 60);
    let age = span(smart.age_seconds / 60 * 60);
    if !disk.asleep {
        check.note("stale", true);
        let summary = format!("its last reading is stale: {age} old");
        if smart.source() == SmartSource::Dump {
            check.stopped(summary, RENEW_DUMP);
        } else {
            // udisks2 stops reading a disk that has parked itself, and does not say so.
            check.may_lapse();
            check.doubt(summary, RENEW_DUMP);
        }
    }
    format!("asleep, read {age} ago")
}
