//! disk.space

use nodewell_proto::{DeviceClass, Filesystem, Obstacle, Space};

use super::Settings;
use crate::builder::CheckBuilder;
use crate::descriptor::{Descriptor, Subjects, Vanished};
use crate::limits::Limits;
use crate::rules::is_obstacle;
use crate::words::{binary_size, percent};

pub(crate) const SPACE: Descriptor = Descriptor {
    title: "Free space and inodes",
    reads: "`/proc/1/mountinfo`, and statvfs on each local filesystem and tmpfs. A ZFS pool counts \
        as one. Network filesystems, images and the volumes of pods are left out.",
    judges: "Warns from {used_warn}% full and fails from {used_fail}%, unless {plenty} are free. \
        Warns from {inodes_warn}% of the inodes and fails from {inodes_fail}%.\n\
        On a Kubernetes node it warns before the kubelet evicts, however much is free: from \
        {images_used_warn}% where the images are, and from {pods_used_warn}% where the pods \
        are.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Each {
        lists: &[DeviceClass::Filesystem],
        none: "no local filesystem",
        vanished: Vanished::Ends,
    },
};

const CLEARING_PERCENT: f64 = 1.0;
const FREE_SOME: &str = "Free some space: old images, caches and logs are the usual cause.";

pub(super) fn grade(mut check: CheckBuilder, filesystem: &Filesystem, policy: &Settings) {
    check.note("device", &*filesystem.source);
    if filesystem.read_only && !filesystem.halted {
        return check.skip("read-only, so it cannot fill up");
    }
    if filesystem.device_gone && filesystem.space.is_some() {
        return check.skip("its disk is gone");
    }
    let Some(space) = filesystem.space else {
        // Every host has these mounts, but the agent's container is never given them.
        let is_runtime_state = ["/run", "/dev/shm"].contains(&&*filesystem.mount_point);
        if is_runtime_state && is_obstacle(filesystem.unread.as_ref(), Obstacle::Missing) {
            return check.skip("not mounted where the agent can see it");
        }
        super::doubt_unreachable(&mut check, filesystem);
        return check.unknown(filesystem.unread.as_ref());
    };
    if space.total_bytes == 0 {
        return check.skip("it has no fixed size");
    }
    check.note("total_bytes", space.total_bytes);
    check.note("available_bytes", space.available_bytes);
    // As in `df`, what is reserved for root is neither used nor free.
    let used = percent(space.used_bytes, space.used_bytes.saturating_add(space.available_bytes));
    let summary = format!("{used:.0}% full, {} free", binary_size(space.available_bytes));
    let limits = Limits::new(policy.used_warn, policy.used_fail).clearing_by(CLEARING_PERCENT);
    let limits = if space.available_bytes < policy.plenty.0 { limits } else { Limits::NONE };
    if let Some(grade) = check.level("used_percent", used, limits) {
        check.fault(grade, "used_percent", &*summary, FREE_SOME);
    }
    eviction(&mut check, filesystem, space, policy);
    if space.total_inodes > 0 {
        let used =
            percent(space.total_inodes.saturating_sub(space.free_inodes), space.total_inodes);
        let limits =
            Limits::new(policy.inodes_warn, policy.inodes_fail).clearing_by(CLEARING_PERCENT);
        if let Some(grade) = check.level("inodes_used_percent", used, limits) {
            let advice = "Delete trees of many small files. `du --inodes` finds them.";
            check.fault(
                grade,
                "inodes_used_percent",
                format!("{used:.0}% of its inodes are used"),
                advice,
            );
        }
    }
    check.finish(summary);
}

/// The kubelet goes by shares alone, and counts what is reserved for root as used.
fn eviction(check: &mut CheckBuilder, filesystem: &Filesystem, space: Space, policy: &Settings) {
    let limit = match (filesystem.holds_images, filesystem.holds_pods) {
        (true, _) => policy.images_used_warn,
        (_, true) => policy.pods_used_warn,
        _ => return,
    };
    let used = percent(space.total_bytes.saturating_sub(space.available_bytes), space.total_bytes);
    let limits = Limits::warn(limit).clearing_by(CLEARING_PERCENT);
    if let Some(grade) = check.level("kubelet_used_percent", used, limits) {
        let summary =
            format!("the kubelet counts it as {used:.0}% full, and evicts pods as it fills");
        check.fault(grade, "kubelet_used_percent", summary, FREE_SOME);
    }
}
