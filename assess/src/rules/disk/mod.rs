//! disk.smart: what holds for every kind of disk.

mod ata;
mod nvme;
mod scsi;
mod sectors;
mod wear;

use nodewell_proto::{
    Disk, DiskKind, DiskProtocol, Grade, KnownDevice, Obstacle, Smart, SmartSource, Unread,
};

use super::{grade_gone, listed, thermal};
use crate::CheckId;
use crate::draft::{Draft, Sheet};
use crate::limits::Limits;
use crate::policy::Limit;
use crate::words::{count, span};

const REPLACE_NOW: &str = "Copy its data off and replace this drive now.";
const PLAN_TO_REPLACE: &str = "Plan to replace this drive.";
const REPLACE_IF_IT_STAYS: &str = "`smartctl -H` names it. Plan to replace this drive if it stays.";
const REPLACE_IF_TEST_FAILS: &str =
    "Run a long self-test (`smartctl -t long`). If it fails too, replace this drive.";
/// A check that ends with one of these has `replace` in its evidence.
const REPLACING: [&str; 4] =
    [REPLACE_NOW, PLAN_TO_REPLACE, REPLACE_IF_IT_STAYS, REPLACE_IF_TEST_FAILS];
const COOL_IT: &str = "Improve the airflow over this drive.";
const ENABLE_DUMP: &str = "Enable the SMART dump: `sudo systemctl enable --now \
    nodewell-smart-dump.timer`. \
    For one reading, run `sudo nodewell-agent smart-dump`.";
const RENEW_DUMP: &str =
    "Run `sudo nodewell-agent smart-dump`, and check that nodewell-smart-dump.timer is active.";

pub(super) fn grade(sheet: &mut Sheet) {
    let disks = &sheet.facts.disks;
    for disk in disks {
        grade_disk(sheet.draft(CheckId::DiskSmart, &disk.name, &disk.identity), disk);
        // Which advice it gives is known only once its faults are ranked and acknowledged.
        if let Some(check) = sheet.checks.last_mut()
            && REPLACING.contains(&check.advice.as_str())
        {
            check.evidence.insert("replace".to_owned(), true.into());
        }
    }
    let known = |disk: &Disk| KnownDevice {
        check_id: CheckId::DiskSmart.name().into(),
        identity: disk.identity.clone(),
        subject: disk.name.clone(),
        model: disk.model.clone(),
        place: disk.location.clone(),
        gone_since_unix: None,
    };
    let advice = "Look at the kernel log, then check its cable or slot. If it was removed on \
        purpose, acknowledge this.";
    grade_gone(
        sheet,
        CheckId::DiskSmart,
        disks.iter().filter(|disk| !disk.detachable).map(known).collect(),
        advice,
    );
}

fn grade_disk(mut draft: Draft, disk: &Disk) {
    draft.note("model", &*disk.model);
    draft.note("serial", &*disk.serial);
    draft.note("firmware", &*disk.firmware);
    draft.note_some("size_bytes", disk.size_bytes);
    draft.note_some("detachable", disk.detachable.then_some(true));
    if disk.protocol() == DiskProtocol::None {
        return draft.skip("virtual or removable: no health data");
    }
    if ["offline", "transport-offline", "dead"].contains(&&*disk.state) {
        draft.note("state", &*disk.state);
        let advice = "Look at the kernel log, then check its cable or slot. If it does not come \
            back, replace it.";
        draft.fault(
            Grade::Fail,
            "state",
            format!("the kernel has given it up as {}", disk.state),
            advice,
        );
    }
    let Some(smart) = &disk.smart else {
        draft.note("source", "sysfs");
        if disk.temperature_alarm {
            draft.fault(
                Grade::Warn,
                "temperature_warning",
                "its temperature alarm is set",
                COOL_IT,
            );
        }
        explain_unread(&mut draft, disk.unread.as_ref());
        return draft.unknown(disk.unread.as_ref());
    };
    draft.note("source", source_name(smart.source()));
    draft.note_some("power_on_hours", smart.power_on_hours);
    draft.note_some("power_cycles", smart.power_cycles);
    if smart.passed == Some(false) {
        draft.fault(
            Grade::Fail,
            "predicts_failure",
            "the drive says that it is failing",
            REPLACE_NOW,
        );
    }
    let forecast = wear::grade(&mut draft, smart);
    temperature(&mut draft, disk, smart);
    nvme::grade(&mut draft, smart);
    ata::grade(&mut draft, smart);
    scsi::grade(&mut draft, smart);
    self_test(&mut draft, smart);
    explain_unread(&mut draft, smart.unread.as_ref());
    let age = age(&mut draft, disk, smart);
    draft.finish(listed([
        disk.model.clone(),
        smart.temperature_celsius.map(|celsius| format!("{celsius} °C")).unwrap_or_default(),
        smart.power_on_hours.map(|hours| count(hours, "hour")).unwrap_or_default(),
        smart.percentage_used.map(|used| format!("{used}% worn")).unwrap_or_default(),
        forecast,
        age,
    ]));
}

fn source_name(source: SmartSource) -> &'static str {
    match source {
        SmartSource::Ioctl => "ioctl",
        SmartSource::Dump => "dump",
        SmartSource::Udisks2 => "udisks2",
        SmartSource::Sysfs | SmartSource::Unspecified => "sysfs",
    }
}

fn explain_unread(draft: &mut Draft, why: Option<&Unread>) {
    let Some(why) = why else { return };
    let summary = format!("no health data: {}", why.detail);
    match why.obstacle() {
        Obstacle::Denied | Obstacle::Missing => draft.doubt(
            "SMART needs privileges or a \
            dump",
            ENABLE_DUMP,
        ),
        Obstacle::Garbled => draft.doubt(summary, RENEW_DUMP),
        Obstacle::Unsupported => draft.doubt(
            summary,
            "Behind a RAID controller, watch the disks with its maker's tool. Then switch this \
             check off in the policy.",
        ),
        Obstacle::Failed | Obstacle::TimedOut | Obstacle::Asleep => draft.unread(Some(why)),
    }
}

/// An NVMe drive has a warning bit and sensors of its own. The others often have only this.
fn temperature(draft: &mut Draft, disk: &Disk, smart: &Smart) {
    let Some(celsius) = smart.temperature_celsius.map(f64::from) else { return };
    let policy = &draft.policy().thermal;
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
    let limits = Limits::warn(limit).clearing_by(policy.hysteresis.0.unwrap_or(0.0)).lasting();
    if let Some(grade) = draft.level("temperature_celsius", celsius, limits) {
        draft.fault(
            grade,
            "temperature_celsius",
            format!("{celsius} °C, with a limit of {limit} °C"),
            COOL_IT,
        );
    }
}

fn self_test(draft: &mut Draft, smart: &Smart) {
    let Some(test) = &smart.self_test else { return };
    draft.note("self_test", if test.passed { "passed" } else { &*test.failure });
    if test.passed {
        return;
    }
    let seconds_ago = test.hours_ago.map(|hours| hours.saturating_mul(3600));
    let summary = format!("a self-test ended with {}", test.failure);
    if seconds_ago.is_some_and(|ago| ago <= draft.policy().disk.self_test_fails_for.0) {
        draft.fault(Grade::Fail, "self_test", summary, REPLACE_NOW);
    } else {
        draft.fault(Grade::Warn, "self_test", summary, REPLACE_IF_TEST_FAILS);
    }
}

/// Says how old the reading is, once that matters.
fn age(draft: &mut Draft, disk: &Disk, smart: &Smart) -> String {
    let is_stale = smart.age_seconds > draft.policy().disk.stale_after.0;
    if !is_stale && !disk.asleep {
        return String::new();
    }
    // Whole minutes, so that the check does not change in every sample.
    draft.note("age_seconds", smart.age_seconds / 60 * 60);
    let age = span(smart.age_seconds / 60 * 60);
    if !disk.asleep {
        draft.note("stale", true);
        draft.doubt(format!("its last reading is stale: {age} old"), RENEW_DUMP);
        draft.qualify(format!("stale: read {age} ago"));
    }
    format!("asleep, read {age} ago")
}
