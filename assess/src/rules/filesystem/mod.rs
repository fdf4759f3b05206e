//! disk.space and disk.filesystem

pub(crate) mod errors;
pub(crate) mod space;

use nodewell_proto::{CheckId, Filesystem, Obstacle};

use crate::builder::CheckBuilder;
use crate::context::Context;
use crate::rules::is_obstacle;
use crate::settings::{Percent, Size, Span, settings};

settings! {
    /// disk.space and disk.filesystem
    [filesystem]
    used_warn: Percent = 90,
    used_fail: Percent = 98,
    /// This much free space is never too little.
    plenty: Size = "200GiB",
    /// Where the kubelet keeps images, and where it keeps pods. It evicts from 85% and from 90%.
    images_used_warn: Percent = 82,
    pods_used_warn: Percent = 85,
    inodes_warn: Percent = 90,
    inodes_fail: Percent = 99,
    /// A recorded error fails the filesystem for this long, and then warns.
    error_fails_for: Span = "24h",
}

pub(crate) fn grade(context: &mut Context, policy: &Settings) {
    let (facts, now) = (context.facts, context.now as i64);
    let booted_at = facts.uptime_seconds.map(|uptime| now.saturating_sub_unsigned(uptime));
    for filesystem in &facts.filesystems {
        let name = &filesystem.mount_point;
        space::grade(context.check(CheckId::DiskSpace, name, name), filesystem, policy);
        // A tmpfs has no disk to fail.
        if filesystem.r#type != "tmpfs" {
            let check = context.check(CheckId::DiskFilesystem, name, name);
            errors::grade(check, filesystem, errors::Times { now, booted_at }, policy);
        }
    }
}

/// In a container the agent sees only the filesystems that it is given.
fn doubt_unreachable(check: &mut CheckBuilder, filesystem: &Filesystem) {
    if is_obstacle(filesystem.unread.as_ref(), Obstacle::Missing) {
        check.may_lapse();
        check.doubt(
            "not mounted where the agent can see it",
            "Mount it, or a directory of it, under the agent's root.",
        );
    }
    check.unread(filesystem.unread.as_ref());
}
