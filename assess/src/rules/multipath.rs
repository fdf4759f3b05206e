//! disk.multipath

use nodewell_proto::{Attachment, CheckId, DeviceClass, Grade, Multipath};

use crate::builder::CheckBuilder;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects, Vanished};
use crate::rules::{is_a_pods, listed};
use crate::words::count;

pub(crate) const MULTIPATH: Descriptor = Descriptor {
    title: "Volumes with several paths",
    reads: "The state of each path, under `/sys/block/dm-*/slaves` and \
        `/sys/class/nvme-subsystem`.",
    judges: "Fails when no path is up. Warns when one is down, or when there are fewer than there \
        were since boot. A pod's volume is skipped. A path that only multipathd has failed is \
        not seen.",
    section: None,
    subjects: Subjects::Each {
        lists: &[DeviceClass::Multipath],
        none: "no volume with several paths",
        vanished: Vanished::KeepsFaults,
    },
};

const ADVICE: &str = "`multipath -ll` or `nvme list-subsys` names the path. Check its cable, its \
    switch and its port on the storage.";

pub(crate) fn grade(context: &mut Context) {
    let facts = context.facts;
    for volume in &facts.multipaths {
        let mut check = context.check(CheckId::DiskMultipath, &volume.name, &volume.identity);
        // A storage network's volumes are attached and detached by hand, or for a pod.
        check.stands_for(DeviceClass::Multipath, Attachment::Detachable, "", "");
        // A pod's volume is unmounted some time before its paths are taken down.
        if check.has_held("volume", volume.block_devices.iter().any(|it| is_a_pods(facts, it))) {
            check.skip("a pod's volume");
        } else {
            grade_volume(check, volume);
        }
    }
}

fn grade_volume(mut check: CheckBuilder, volume: &Multipath) {
    if volume.unread.is_some() {
        return check.unknown(volume.unread.as_ref());
    }
    let (up, down): (Vec<_>, Vec<_>) =
        volume.paths.iter().partition(|path| ["running", "live"].contains(&&*path.state));
    let (up, known) = (up.len() as u64, check.peak_since_boot("paths", volume.paths.len() as u64));
    check.measure("paths_up", up);
    if check.lasts("paths_down", up < known || up == 0) {
        check.note("paths_down", known - up);
        let states = down.iter().map(|path| format!("{} is {}", path.name, path.state));
        let summary = listed([
            format!("{up} of {} up", count(known, "path")),
            states.collect::<Vec<_>>().join(", "),
        ]);
        let grade = if up == 0 { Grade::Fail } else { Grade::Warn };
        check.fault(grade, "paths_down", summary, ADVICE).of_parts(down.iter().map(|it| &it.name));
    }
    check.finish(format!("{} up", count(up, "path")));
}
