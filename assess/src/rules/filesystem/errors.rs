//! disk.filesystem

use std::path::Path;

use nodewell_proto::{Attachment, DeviceClass, Filesystem, FilesystemErrors, Grade};

use super::Settings;
use crate::builder::CheckBuilder;
use crate::descriptor::{Descriptor, Subjects, Vanished};
use crate::limits::Limits;
use crate::words::count;

pub(crate) const FILESYSTEM: Descriptor = Descriptor {
    title: "Filesystem errors",
    reads: "`/proc/1/mountinfo`, `/sys/dev/block`, ext4's `errors_count` and options, btrfs's \
        `error_stats` and `missing`, and whether the top directory answers.",
    judges: "Fails when its disk is gone, when the kernel has stopped it, when btrfs lacks a \
        device, and for {error_fails_for} after a recorded error. Older errors warn until they \
        are repaired.\n\
        Warns when a filesystem that was writable has been made read-only, but not for \
        `/boot`, `/efi` and `/usr`.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Each {
        lists: &[DeviceClass::Filesystem],
        none: "no local filesystem",
        vanished: Vanished::KeepsFaults,
    },
};

const REPAIR: &str =
    "Look at the kernel log and at the disk's health, then unmount it and run fsck.";
/// These are made writable for an upgrade, and read-only again after it.
const SYSTEM_PATHS: [&str; 3] = ["/boot", "/efi", "/usr"];
/// These go read-only at an error, so the mount table tells their state.
const SHOW_THEIR_STATE: [&str; 7] = ["ext2", "ext3", "vfat", "exfat", "f2fs", "jfs", "ubifs"];

/// In seconds since the Unix epoch.
#[derive(Clone, Copy)]
pub(super) struct Times {
    pub now: i64,
    pub booted_at: Option<i64>,
}

pub(super) fn grade(
    mut check: CheckBuilder,
    filesystem: &Filesystem,
    times: Times,
    policy: &Settings,
) {
    let kind = &*filesystem.r#type;
    // This is remembered, since nothing shows that a disk was detachable once it has been pulled.
    if check.has_held("detachable", filesystem.detachable) {
        check.stands_for(DeviceClass::Filesystem, Attachment::Detachable, "", "");
    }
    check.note("device", &*filesystem.source);
    check.note("type", kind);
    check.rule_out(&["device_gone", "halted", "read_only"]);
    if filesystem.device_gone {
        let summary = format!("it is mounted, and {} is gone", filesystem.source);
        let advice = "Unmount it, and look in the kernel log for why the disk went.";
        check.fault(Grade::Fail, "device_gone", summary, advice);
    }
    if let Some(responsive) = filesystem.responsive {
        check.measure("responsive", responsive);
    }
    if filesystem.responsive == Some(false) {
        check.fault(Grade::Fail, "responsive", "the kernel has shut it down", REPAIR);
    } else {
        writes(&mut check, filesystem, times);
    }
    match (&filesystem.errors, kind) {
        (Some(errors), _) => {
            recorded_errors(&mut check, errors, kind, times.now, policy);
            if errors.count.is_some() {
                return check.finish("no recorded errors");
            }
        }
        (None, "ext4") => check.doubt(
            "its count of errors is not in /sys/fs/ext4",
            "Check that the host's /sys is mounted under the agent's root.",
        ),
        (None, "zfs") => return check.skip("disk.zfs judges its pool"),
        (None, "overlay") => return check.skip("it has no disk of its own"),
        (None, _) => {}
    }
    if SHOW_THEIR_STATE.contains(&kind) {
        check.measure("writable", !filesystem.read_only);
    } else if filesystem.responsive.is_none() {
        super::doubt_unreachable(&mut check, filesystem);
    }
    check.finish(format!("it works; {kind} keeps no error count"));
}

fn writes(check: &mut CheckBuilder, filesystem: &Filesystem, times: Times) {
    // Newer kernels stop ext4 without making it read-only, and the mount table does not show it.
    let has_stopped = filesystem.errors.as_ref().is_some_and(|errors| {
        let is_of_this_boot =
            errors.last_at_unix.zip(times.booted_at).is_some_and(|(at, boot)| at >= boot);
        errors.stops_on_error && is_of_this_boot && !filesystem.mounted_read_only
    });
    let was_writable = check.has_held("writable", !filesystem.read_only);
    // If the mount was read-only before, as in a sandbox, then nobody has remounted it.
    let was_mounted_writable = check.has_held("mounted_writable", !filesystem.mounted_read_only);
    let went_read_only = filesystem.read_only && was_writable && filesystem.r#type != "zfs";
    let is_the_systems =
        SYSTEM_PATHS.iter().any(|path| Path::new(&filesystem.mount_point).starts_with(path));
    if filesystem.halted || has_stopped || (went_read_only && !was_mounted_writable) {
        check.fault(Grade::Fail, "halted", "the kernel has stopped its writes", REPAIR);
    } else if went_read_only && !is_the_systems {
        let advice = "Look at the kernel log. If it was remounted on purpose, acknowledge this.";
        check.fault(Grade::Warn, "read_only", "it was writable, and is read-only now", advice);
    }
}

fn recorded_errors(
    check: &mut CheckBuilder,
    errors: &FilesystemErrors,
    kind: &str,
    now: i64,
    policy: &Settings,
) {
    check.unread(errors.unread.as_ref());
    if !errors.missing_devices.is_empty() {
        check.note("missing_devices", errors.missing_devices.len() as u64);
        let summary = format!("degraded: it lacks {}", errors.missing_devices.join(" and "));
        let advice = "Fit a new disk, and run `btrfs replace start`.";
        check
            .fault(Grade::Fail, "missing_devices", summary, advice)
            .of_parts(&errors.missing_devices);
    } else if errors.unread.is_none() {
        check.rule_out(&["missing_devices"]);
    }
    let Some(total) = errors.count else { return };
    let window = policy.error_fails_for;
    let is_growing = check.counter("errors", total, Limits::NONE, window).seen > 0;
    check.note_some("last_error_unix", errors.last_at_unix);
    let is_recent = errors.last_at_unix.is_some_and(|at| now.abs_diff(at) <= window.0);
    let advice = match kind {
        "btrfs" => {
            "Check the disks, run `btrfs scrub`, then reset the counts with `btrfs device stats -z`."
        }
        _ => REPAIR,
    };
    let errors = count(total, "recorded error");
    if total > 0 && (is_growing || is_recent) {
        check.fault(Grade::Fail, "errors", format!("{errors}, the last within {window}"), advice);
    } else if total > 0 {
        check.fault(Grade::Warn, "errors", format!("{errors}, never repaired"), advice);
    }
}
