//! memory.available and memory.size

pub(crate) mod oom;
pub(crate) mod swap;

use nodewell_proto::{CheckId, Grade, Ram};

use crate::builder::CheckBuilder;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects};
use crate::limits::Limits;
use crate::rules::listed;
use crate::settings::{Limit, Percent, Size, Span, settings};
use crate::words::{binary_size, percent};

pub(crate) const AVAILABLE: Descriptor = Descriptor {
    title: "Available memory",
    reads: "`/proc/meminfo`, and the size of the ZFS cache, which counts as available.",
    judges: "Warns at {available_warn}% available and fails at {available_fail}%, unless that is \
        still {plenty}. The share is of the memory that is not set aside as huge pages.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Host,
};

pub(crate) const SIZE: Descriptor = Descriptor {
    title: "No memory has gone missing",
    reads: "`MemTotal` in `/proc/meminfo`.",
    judges: "Warns when the host has over {lost_warn}% less memory than it has had. In a virtual \
        machine only a reboot counts, since a balloon may take memory meanwhile.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Host,
};

settings! {
    /// memory.available, memory.size, memory.swap and memory.oom
    [memory]
    /// These alarm when the available share is at or below them.
    available_warn: Percent = 5,
    available_fail: Percent = 1,
    /// This much available memory is never too little.
    plenty: Size = "16GiB",
    /// Swap alarms only while memory is short: no more than this is available,
    short_available: Percent = 10,
    /// or some task waited for memory for this share of the last minute.
    short_stall: Percent = 10,
    swap_used_warn: Percent = 80,
    /// In MiB a second.
    swap_in_warn: Limit = 10,
    /// Processes killed within the window because the host ran out of memory.
    oom_kills_warn: Limit = 1,
    oom_kills_fail: Limit = "off",
    oom_window: Span = "1h",
    /// The share of its memory that a host may lose.
    lost_warn: Percent = 1,
}

const LIGHTEN: &str =
    "Give this node fewer runs at a time, lower their memory limits, or add memory.";

pub(crate) fn grade(context: &mut Context, policy: &Settings) {
    let (ram, is_guest) = (context.facts.ram.clone().unwrap_or_default(), context.is_guest());
    available(context.host_check(CheckId::MemoryAvailable), &ram, policy);
    size(context.host_check(CheckId::MemorySize), &ram, is_guest, policy);
    swap::grade(context, &ram, policy);
    oom::grade(context, policy);
}

/// In bytes, and as a percentage of what is not set aside as huge pages.
fn available_memory(ram: &Ram) -> Option<(u64, f64)> {
    let total = ram.total_bytes?.saturating_sub(ram.huge_pages_bytes());
    let available = ram.available_bytes?.saturating_add(ram.zfs_reclaimable_bytes()).min(total);
    Some((available, percent(available, total)))
}

pub(crate) fn is_low(ram: &Ram, policy: &Settings) -> bool {
    available_memory(ram)
        .zip(policy.short_available.0)
        .is_some_and(|((bytes, share), limit)| share <= limit && bytes < policy.plenty.0)
}

fn available(mut check: CheckBuilder, ram: &Ram, policy: &Settings) {
    check.note_some("total_bytes", ram.total_bytes);
    let Some((bytes, share)) = available_memory(ram) else {
        return check.unknown(ram.unread.as_ref());
    };
    check.note("available_bytes", bytes);
    let huge_pages = ram.huge_pages_bytes.filter(|bytes| *bytes > 0);
    check.note_some("huge_pages_bytes", huge_pages);
    let usable = ram.total_bytes().saturating_sub(ram.huge_pages_bytes());
    let summary = listed([
        format!("{} of {} available", binary_size(bytes), binary_size(usable)),
        huge_pages
            .map(|it| format!("beside {} of huge pages", binary_size(it)))
            .unwrap_or_default(),
    ]);
    let limits = if bytes < policy.plenty.0 {
        Limits::new(policy.available_warn, policy.available_fail)
    } else {
        Limits::NONE
    };
    if let Some(grade) =
        check.level("available_percent", share, limits.falling().clearing_by(1.0).lasting())
    {
        check.fault(grade, "available_percent", format!("only {summary}"), LIGHTEN);
    }
    check.finish(summary);
}

fn size(mut check: CheckBuilder, ram: &Ram, is_guest: bool, policy: &Settings) {
    let Some(total) = ram.total_bytes else { return check.unknown(ram.unread.as_ref()) };
    check.measure("total_bytes", total);
    // A hypervisor lends and takes memory while its guest runs, so in a guest only each boot's
    // first reading counts.
    let is_lent = is_guest && !check.steps("total_since_boot").is_empty();
    let most = check.peak_ever("total", if is_lent { 0 } else { total });
    let held = if is_guest { check.peak_since_boot("total_since_boot", total) } else { total };
    let lost = 100.0 * most.saturating_sub(held) as f64 / most.max(1) as f64;
    if policy.lost_warn.0.is_some_and(|limit| lost > limit) {
        // Rounded, since the kernel keeps a little more or less for itself at each boot.
        check.note("lost_percent", lost.ceil());
        let summary = format!("{}, where it has had {}", binary_size(held), binary_size(most));
        let advice = "Look in the firmware's or the BMC's log for a module that was disabled. If \
            the memory was made smaller on purpose, acknowledge this.";
        check.fault(Grade::Warn, "lost_percent", summary, advice);
    }
    check.finish(binary_size(total));
}
