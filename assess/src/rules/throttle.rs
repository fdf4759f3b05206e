//! thermal.throttle

use nodewell_proto::CheckId;

use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects};
use crate::limits::Limits;
use crate::settings::{Limit, Percent, Span, settings};
use crate::words::{count, percent};

pub(crate) const THROTTLE: Descriptor = Descriptor {
    title: "CPUs slowed by heat",
    reads: "`/sys/devices/system/cpu/cpu*/thermal_throttle`, which Intel's CPUs have.",
    judges: "Warns when a CPU was throttled for {time_warn}% of {window}. Where the kernel counts \
        no time, or under a millisecond for each event, it warns from {events_warn} in that time.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Host,
};

settings! {
    /// thermal.throttle
    [throttle]
    /// The share of the window in which a CPU was throttled.
    time_warn: Percent = 10,
    /// Events within the window, where the kernel does not count the time.
    events_warn: Limit = 1000,
    window: Span = "10m",
}

/// In events or milliseconds: the most that the burst of work at boot explains.
const THROTTLED_AT_START: u64 = 60_000;

pub(crate) fn grade(context: &mut Context, policy: &Settings) {
    const ADVICE: &str =
        "Runs on this node are slowed. Check the CPU's fans, heat sink and thermal paste.";
    let facts = context.facts;
    let mut check = context.host_check(CheckId::ThermalThrottle);
    let Some(throttling) = &facts.throttling else {
        return check.skip("the CPUs do not count throttling");
    };
    check.unread(throttling.unread.as_ref());
    let Some(events) = throttling.events else { return check.unknown(None) };
    let new_events =
        check.boot_counter("events", events, policy.window).recent_beyond_start(THROTTLED_AT_START);
    let mut new_milliseconds = 0;
    if let Some(milliseconds) = throttling.milliseconds {
        let growth = check.boot_counter("throttled_milliseconds", milliseconds, policy.window);
        new_milliseconds = growth.recent_beyond_start(THROTTLED_AT_START);
        let share = percent(new_milliseconds, policy.window.0 * 1000).min(100.0);
        if let Some(grade) =
            check.level("throttled_percent", share, Limits::warn(policy.time_warn).clearing_by(2.0))
        {
            check.fault(
                grade,
                "throttled_percent",
                format!("throttled for {share:.0}% of {}", policy.window),
                ADVICE,
            );
        }
    }
    // Some kernels have the file for the time, and leave it at zero.
    if new_milliseconds < new_events
        && let Some(grade) = Limits::warn(policy.events_warn).reached_by(new_events)
    {
        check.fault(
            grade,
            "events",
            format!("throttled {} in {}", count(new_events, "time"), policy.window),
            ADVICE,
        );
    }
    check.finish(format!("throttled {} since boot", count(events, "time")));
}
