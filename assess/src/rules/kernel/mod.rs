//! kernel.log

pub(crate) mod events;
mod kinds;
mod owner;
pub(crate) mod reboot;

use nodewell_proto::{CheckId, Facts, Grade, KernelCounters};

use crate::builder::CheckBuilder;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects};
use crate::limits::Limits;
use crate::settings::{Limit, Span, settings};
use crate::words::count;

pub(crate) const LOG: Descriptor = Descriptor {
    title: "The faults that the kernel has logged",
    reads: "The kernel's own records in `/dev/kmsg`, in `--kernel-log` or in the dump of \
        `kernel-log-dump`. With none of them: `tainted` and `hung_task_warnings` under \
        `/proc/sys/kernel`, and each NIC's `tx_timeout`.",
    judges: "A line counts against the check of its disk, filesystem, array, NIC, memory \
        controller or GPU, and here if there is none. A burst of lines is one event.\n\
        Fails on an uncorrected machine check until it is acknowledged. Fails on a disabled drive, \
        a stopped filesystem, a fatal PCIe or NVSwitch error, and a GPU that needs a reset or a \
        reboot, until the log says that it is over or the host reboots.\n\
        An I/O error, a controller timeout, a filesystem error, a hard lockup or a NIC's watchdog \
        warns for {window}, and {repeats_fail} of them fail. An oops warns until the reboot. Soft \
        lockups, hung tasks, late commands, IOMMU faults and GPU hangs warn from {repeats_warn} in \
        that time, and corrected errors from {corrected_warn}.\n\
        A program's crash, its Xid and errors on a loop device or a pod's volume are no fault. With \
        no log it is unknown, and warns on what the counters show.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Host,
};

settings! {
    /// kernel.log and kernel.reboot
    [kernel]
    /// Events of one kind on one device within the window, up to 32.
    repeats_warn: Limit<32> = 3,
    repeats_fail: Limit<32> = 5,
    corrected_warn: Limit<32> = 10,
    /// Reboots that nobody asked for, within the window.
    reboots_warn: Limit<32> = 1,
    reboots_fail: Limit<32> = 3,
    window: Span = "24h",
}

pub(crate) const HOW_TO_READ: &str = "The agent's unit gives it the log. In a cluster, set \
    `kernelLogDump.enabled`. By hand, run it as root, or pass --kernel-log FILE.";
const SOFT_LOCKUP_TAINT: u64 = 1 << 14;
/// The bits of `tainted` that tell of a fault.
const TAINTS: [(u64, &str, &str); 4] = [
    (1 << 4, "tainted_by_machine_check", "a machine check"),
    (1 << 5, "tainted_by_bad_page", "a corrupt page of memory"),
    (1 << 7, "tainted_by_oops", "an oops"),
    (SOFT_LOCKUP_TAINT, "tainted_by_soft_lockup", "a soft lockup"),
];
/// The kernel's default, from which it counts down.
const HUNG_TASK_WARNINGS: i64 = 10;

pub(crate) fn grade(context: &mut Context, policy: &Settings) {
    let (facts, is_guest) = (context.facts, context.is_guest());
    let own = context.logged.findings.iter().filter(|it| it.id == CheckId::KernelLog);
    let mut remarks = vec!["no fault of the host is logged".to_owned()];
    remarks.extend(own.map(|it| it.summary.clone()).filter(|summary| !summary.is_empty()));
    let mut check = context.host_check(CheckId::KernelLog);
    if let Some(counters) = &facts.kernel_counters {
        grade_counters(&mut check, counters, is_guest, policy);
    }
    let Some(log) = &facts.kernel_log else {
        check.doubt("the kernel's log cannot be read", HOW_TO_READ);
        return check.finish("");
    };
    if let Some(why) = &log.unread {
        check.doubt(format!("not read: {}", why.detail), HOW_TO_READ);
    } else if log.stale {
        check.stopped("its dump or its pipe has stopped", "Start what feeds it again.");
    }
    check.measure("lost_records", log.lost_records);
    if log.lost_records > 0 {
        remarks.push(format!("the kernel overwrote {}", count(log.lost_records, "record")));
    }
    check.finish(remarks.join("; "));
}

/// With no log, a NIC's own counter tells of its watchdog.
pub(crate) fn transmit_timeouts(check: &mut CheckBuilder, facts: &Facts, name: &str, window: Span) {
    const KEY: &str = "transmit_timeouts";
    let Some(total) = facts.kernel_counters.as_ref().and_then(|it| it.transmit_timeouts.get(name))
    else {
        return;
    };
    if let recent @ 1.. = check.boot_counter(KEY, *total, window).recent() {
        let summary = format!("{} in {window}", count(recent, "watchdog timeout"));
        check.fault(Grade::Warn, KEY, summary, kinds::NIC);
    }
}

fn grade_counters(
    check: &mut CheckBuilder,
    counters: &KernelCounters,
    is_guest: bool,
    policy: &Settings,
) {
    let advice = "Read the kernel log as root, and give the agent the log.";
    check.note_some("tainted", counters.tainted);
    for (bit, key, cause) in TAINTS.into_iter().filter(|_| counters.tainted.is_some()) {
        check.rule_out(&[key]);
        // Pausing a guest also causes a soft lockup.
        if counters.tainted() & bit != 0 && !(is_guest && bit == SOFT_LOCKUP_TAINT) {
            check.fault(Grade::Warn, key, format!("the kernel has had {cause}"), advice);
        }
    }
    // An operator may have set any number, so only an observed decrease counts.
    if let Some(left @ 0..=HUNG_TASK_WARNINGS) = counters.hung_task_warnings {
        let used = HUNG_TASK_WARNINGS.abs_diff(left);
        let seen = check.boot_counter("hung_tasks", used, policy.window).seen;
        if let Some(grade) = Limits::warn(policy.repeats_warn).reached_by(seen) {
            check.fault(
                grade,
                "hung_tasks",
                format!("{} in {}", count(seen, "hung task"), policy.window),
                advice,
            );
        }
    }
}
