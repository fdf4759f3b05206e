//! net.rdma

use nodewell_proto::{CheckId, DeviceClass, Grade, RdmaPort};

use crate::builder::CheckBuilder;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects, Vanished};
use crate::limits::Limits;
use crate::rules::listed;
use crate::rules::net::{ADVICE, Settings, counters};
use crate::words::link_speed;

pub(crate) const RDMA: Descriptor = Descriptor {
    title: "Each InfiniBand and RoCE port",
    reads: "`state`, `rate`, `counters` and `hw_counters` under `/sys/class/infiniband`.",
    judges: "Warns when a port that was active or has carried data is not active, from \
        {carrier_losses_warn} losses of the link or {errors_warn} errors in {window}, when it is \
        slower than it has been, and when an InfiniBand link has only one lane. A port that was \
        never used is skipped. A counter that is stuck at its top makes the port unknown.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Each {
        lists: &[DeviceClass::Net],
        none: "no InfiniBand or RoCE port",
        vanished: Vanished::KeepsFaults,
    },
};

pub(crate) fn grade(context: &mut Context, policy: &Settings) {
    let is_booting = context.is_booting();
    for port in &context.facts.rdma_ports {
        // The adapter's name follows the order in which the driver found it.
        let number = port.name.rsplit('/').next().unwrap_or_default();
        let identity = match &*port.pci_address {
            "" => port.name.clone(),
            address => format!("{address}/{number}"),
        };
        let identity =
            if context.has_check(CheckId::NetRdma, &identity) { &port.name } else { &identity };
        grade_port(context.check(CheckId::NetRdma, &port.name, identity), port, is_booting, policy);
    }
}

fn grade_port(mut check: CheckBuilder, port: &RdmaPort, is_booting: bool, policy: &Settings) {
    if port.state.is_empty() {
        return check.unknown(port.unread.as_ref());
    }
    check.unread(port.unread.as_ref());
    check.note("link_layer", &*port.link_layer);
    check.measure("state", &*port.state);
    let is_active = port.state.starts_with("ACTIVE");
    // A reboot clears the counters, and does not mend a cable.
    let was_used = check.has_held("active", is_active || (port.received > Some(0) && !is_booting))
        || check.had_fault("down");
    if !was_used {
        return check.skip("never used");
    }
    if check.lasts("down", !is_active) {
        let (summary, advice) = match &*port.state {
            "DOWN" => ("it was in use, and is down", ADVICE),
            _ => (
                "it was in use, and is not active",
                "Check that the subnet manager runs, and reaches the port.",
            ),
        };
        check.fault(Grade::Warn, "down", summary, advice);
    }
    if let Some(rate) = port.rate_mbps.filter(|_| is_active) {
        check.level("rate_mbps", rate as f64, Limits::NONE.falling());
        let best = check.peak_ever("best_rate", rate);
        let has_one_lane = port.link_layer == "InfiniBand" && port.lanes == Some(1);
        if check.lasts("slow", rate < best || has_one_lane) {
            let summary = match has_one_lane {
                true => format!("{} on a single lane", link_speed(rate)),
                false => format!("{}, where it has run at {}", link_speed(rate), link_speed(best)),
            };
            check.fault(
                Grade::Warn,
                "rate_mbps",
                summary,
                format!("{ADVICE} If it is meant to be slower, acknowledge this."),
            );
        }
    }
    counters(&mut check, ("link_losses", port.link_losses), ("link error", port.errors), policy);
    if !port.full_counters.is_empty() {
        let summary = format!("{} can count no further", port.full_counters.join(" and "));
        check.doubt(summary, format!("{ADVICE} Then clear the counters with `perfquery -R`."));
    }
    let rate = port.rate_mbps.map(|rate| format!(" at {}", link_speed(rate))).unwrap_or_default();
    check.finish(listed([port.link_layer.clone(), format!("{}{rate}", port.state.to_lowercase())]));
}
