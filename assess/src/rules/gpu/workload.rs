//! workload.gpu

use nodewell_proto::CheckId;

use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects};

pub(crate) const GPU: Descriptor = Descriptor {
    title: "The faults that a run's programs raised on a GPU",
    reads: "The Xids in the kernel's log, and the control group of the process that each names.",
    judges: "Shows each Xid that NVIDIA attributes to a program, such as 13, 31 and 43. It is no \
        fault of the node. One that names no process is shown on every run that was there.",
    section: None,
    subjects: Subjects::Host,
};

pub(crate) fn grade(context: &mut Context) {
    for workload in &context.facts.workloads {
        let (key, xids, words) = match (&workload.xids, &workload.nearby_xids) {
            (own, _) if !own.is_empty() => ("xids", own, "its program raised"),
            (_, nearby) if !nearby.is_empty() && !workload.service => {
                ("nearby_xids", nearby, "while it ran, a program on this node raised")
            }
            _ => continue,
        };
        let xids = xids.iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
        let mut check =
            context.check(CheckId::WorkloadGpu, &workload.sandbox, &workload.container_id);
        check.may_lapse();
        check.measure(key, &*xids);
        check.finish(format!("{words} Xid {xids} on a GPU"));
    }
}
