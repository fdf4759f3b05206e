//! disk.space and disk.filesystem

use nodewell_proto::{Filesystem, Grade, Obstacle};

use super::is_obstacle;
use crate::CheckId;
use crate::draft::{Draft, Sheet};
use crate::limits::Limits;
use crate::words::{binary_size, count, percent};

const CLEARING_PERCENT: f64 = 1.0;

pub(super) fn grade(sheet: &mut Sheet) {
    let now = sheet.now as i64;
    for filesystem in &sheet.facts.filesystems {
        let is_mounted = !filesystem.mount_point.is_empty();
        let name = if is_mounted { &filesystem.mount_point } else { &filesystem.source };
        if is_mounted {
            space(sheet.draft(CheckId::DiskSpace, name, name), filesystem);
        }
        soundness(sheet.draft(CheckId::DiskFilesystem, name, name), filesystem, now);
    }
}

fn space(mut draft: Draft, filesystem: &Filesystem) {
    draft.note("device", &*filesystem.source);
    if filesystem.read_only && !filesystem.halted {
        return draft.skip("read-only, so it cannot fill up");
    }
    if filesystem.device_gone && filesystem.space.is_some() {
        return draft.skip("its disk is gone");
    }
    let Some(space) = filesystem.space else {
        if is_obstacle(filesystem.unread.as_ref(), Obstacle::Missing) {
            draft.doubt(
                "not mounted where the agent can see it",
                "Mount it, or a directory of it, under the agent's root.",
            );
        }
        return draft.unknown(filesystem.unread.as_ref());
    };
    if space.total_bytes == 0 {
        return draft.skip("it has no fixed size");
    }
    let policy = &draft.policy().filesystem;
    draft.note("total_bytes", space.total_bytes);
    draft.note("available_bytes", space.available_bytes);
    // As `df` has it: what is reserved for root is neither used nor free.
    let used = percent(space.used_bytes, space.used_bytes.saturating_add(space.available_bytes));
    let summary = format!("{used:.0}% full, {} free", binary_size(space.available_bytes));
    let limits = Limits::new(policy.used_warn, policy.used_fail).clearing_by(CLEARING_PERCENT);
    let limits = if space.available_bytes < policy.plenty.0 { limits } else { Limits::NONE };
    if let Some(grade) = draft.level("used_percent", used, limits) {
        draft.fault(
            grade,
            "used_percent",
            &*summary,
            "Free some space: old images, caches and logs are the usual cause.",
        );
    }
    if space.total_inodes > 0 {
        let used =
            percent(space.total_inodes.saturating_sub(space.free_inodes), space.total_inodes);
        let limits =
            Limits::new(policy.inodes_warn, policy.inodes_fail).clearing_by(CLEARING_PERCENT);
        if let Some(grade) = draft.level("inodes_used_percent", used, limits) {
            let advice = "Delete trees of many small files. `du --inodes` finds them.";
            draft.fault(
                grade,
                "inodes_used_percent",
                format!("{used:.0}% of its inodes are used"),
                advice,
            );
        }
    }
    draft.finish(summary);
}

fn soundness(mut draft: Draft, filesystem: &Filesystem, now: i64) {
    const REPAIR: &str =
        "Look at the kernel log and at the disk's health, then unmount it and run fsck.";
    draft.note("device", &*filesystem.source);
    draft.note("type", &*filesystem.r#type);
    if filesystem.device_gone {
        let advice = "Unmount it, and look in the kernel log for why the disk went.";
        draft.fault(
            Grade::Fail,
            "device_gone",
            format!("it is mounted, and {} is gone", filesystem.source),
            advice,
        );
    }
    if filesystem.halted {
        draft.fault(Grade::Fail, "halted", "the kernel has stopped its writes", REPAIR);
    }
    let Some(errors) = &filesystem.errors else {
        if filesystem.r#type == "ext4" {
            draft.doubt(
                "its count of errors is not in /sys/fs/ext4",
                "Check that the host's /sys is mounted under the agent's root.",
            );
        }
        return draft.finish(format!("mounted; {} keeps no error count", filesystem.r#type));
    };
    draft.unread(errors.unread.as_ref());
    if let Some(total) = errors.count {
        let window = draft.policy().filesystem.error_fails_for;
        let is_growing = draft.counter("errors", total, Limits::NONE, window).seen > 0;
        draft.note_some("last_error_unix", errors.last_at_unix);
        let is_recent = errors.last_at_unix.is_some_and(|at| now.abs_diff(at) <= window.0);
        let advice = match &*filesystem.r#type {
            "btrfs" => {
                "Check the disks, run `btrfs scrub`, then reset the counts with `btrfs device \
                 stats -z`."
            }
            _ => REPAIR,
        };
        if total > 0 && (is_growing || is_recent) {
            draft.fault(
                Grade::Fail,
                "errors",
                format!("{}, the last within {window}", count(total, "recorded error")),
                advice,
            );
        } else if total > 0 {
            draft.fault(
                Grade::Warn,
                "errors",
                format!("{}, never repaired", count(total, "recorded error")),
                advice,
            );
        }
    }
    draft.finish("no recorded errors");
}
