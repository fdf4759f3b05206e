//! clock.sync

use nodewell_proto::{CheckId, Grade, Obstacle};

use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects};
use crate::rules::is_obstacle;
use crate::settings::{Span, settings};

pub(crate) const SYNC: Descriptor = Descriptor {
    title: "The clock is kept right",
    reads: "The adjtimex call, which changes nothing.",
    judges: "Warns when no time service disciplines the clock, from {grace} after boot. In a \
        virtual machine that never had one it is unknown, since the hypervisor may keep the \
        time.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Host,
};

settings! {
    /// clock.sync
    [clock]
    /// The time that a time service gets after boot.
    grace: Span = "10m",
}

const ADVICE: &str = "Run chrony or systemd-timesyncd, and let it reach a time server. A wrong \
    clock breaks TLS and caches.";

pub(crate) fn grade(context: &mut Context, policy: &Settings) {
    let (facts, is_guest) = (context.facts, context.is_guest());
    let clock = facts.clock.clone().unwrap_or_default();
    let mut check = context.host_check(CheckId::ClockSync);
    let Some(synchronized) = clock.synchronized else {
        if is_obstacle(clock.unread.as_ref(), Obstacle::Missing) {
            check.doubt(
                "no clock state is recorded under this root",
                "Run the report on the host, or on a snapshot of it.",
            );
        }
        return check.unknown(clock.unread.as_ref());
    };
    check.measure("synchronized", synchronized);
    let was_synchronized = check.has_held("synchronized", synchronized);
    let is_starting = facts.uptime_seconds.is_some_and(|uptime| uptime < policy.grace.0);
    match (synchronized, was_synchronized) {
        (true, _) => {}
        (_, false) if is_guest => {
            check.doubt("no time service runs; the hypervisor may keep the time", ADVICE)
        }
        (_, false) if is_starting => {
            check.doubt("not yet synchronized since boot", "Give the time service a few minutes.")
        }
        _ => {
            // Each boot's grace interrupts this fault, and does not end it.
            let summary = "the clock is not synchronized";
            check.fault(Grade::Warn, "synchronized", summary, ADVICE).recurring();
        }
    }
    check.finish("synchronized");
}
