//! disk.zfs

use nodewell_proto::{Attachment, CheckId, DeviceClass, Grade, ZfsPool};

use crate::builder::CheckBuilder;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects, Vanished};

pub(crate) const ZFS: Descriptor = Descriptor {
    title: "ZFS pools",
    reads: "`/proc/spl/kstat/zfs/POOL/state` of each imported pool, whether or not it is mounted.",
    judges: "Fails unless the pool is `ONLINE`, and when it has not come back after a reboot. ZFS \
        shows an ordinary user no error counts.",
    section: None,
    subjects: Subjects::Each {
        lists: &[DeviceClass::ZfsPool],
        none: "no ZFS pool",
        vanished: Vanished::Missed {
            grade: Grade::Fail,
            advice: "`zpool import` tells what it lacks.",
        },
    },
};

pub(crate) fn grade(context: &mut Context) {
    for pool in &context.facts.zfs_pools {
        grade_pool(context.check(CheckId::DiskZfs, &pool.name, &pool.name), pool);
    }
}

fn grade_pool(mut check: CheckBuilder, pool: &ZfsPool) {
    check.stands_for(DeviceClass::ZfsPool, Attachment::Assembled, "the pool", "");
    let meaning = match &*pool.state {
        "ONLINE" => {
            check.measure("state", "ONLINE");
            return check.finish("online");
        }
        "DEGRADED" => "it has lost redundancy",
        "SUSPENDED" => "all its I/O is blocked",
        "FAULTED" | "UNAVAIL" | "OFFLINE" | "REMOVED" => "its data cannot be reached",
        "" => return check.unknown(pool.unread.as_ref()),
        other => {
            check.doubt(format!("its state is {other}"), "Let its import or export end.");
            return check.unknown(None);
        }
    };
    check.measure("state", &*pool.state);
    let summary = format!("{} is {}: {meaning}", pool.name, pool.state.to_lowercase());
    let advice = format!("`zpool status {}` names the disk, and what to do.", pool.name);
    check.fault(Grade::Fail, "state", summary, advice);
    check.finish("");
}
