//! net.link

use nodewell_proto::{Attachment, CheckId, DeviceClass, Grade, NetLink};

use crate::builder::CheckBuilder;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects, Vanished};
use crate::limits::Limits;
use crate::rules::{kernel, listed};
use crate::settings::{Limit, Span, settings};
use crate::words::{count, link_speed};

pub(crate) const LINK: Descriptor = Descriptor {
    title: "Each physical network link",
    reads: "`carrier`, `speed`, `duplex`, `carrier_down_count`, `bonding_slave` and the error \
        counters under `/sys/class/net`.",
    judges: "Fails when a fitted interface is gone. Warns from {carrier_losses_warn} losses of \
        carrier or {errors_warn} bad frames in {window}, at half duplex, when it is slower \
        than it has been, and when a link that was up is down. A member of a bond also warns \
        when it was never up, and when the switch does not answer its LACP. Any other port \
        with no cable is skipped.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Each {
        lists: &[DeviceClass::Net],
        none: "no network device",
        vanished: Vanished::Missed {
            grade: Grade::Fail,
            advice: "Look at the kernel log for its driver, then check the card's seating.",
        },
    },
};

settings! {
    /// net.link
    [net]
    /// Within the window.
    carrier_losses_warn: Limit = 3,
    errors_warn: Limit = 100,
    window: Span = "1h",
}

pub(super) const ADVICE: &str = "Check the cable or transceiver, and the port on the switch.";
/// The most flaps and errors that setting up a link, its bond and its MTU explains.
const FLAPS_AT_START: u64 = 20;
const ERRORS_AT_START: u64 = 1000;

pub(crate) fn grade(context: &mut Context, policy: &Settings) {
    let (facts, is_guest) = (context.facts, context.is_guest());
    for link in &facts.net_links {
        let mut check = context.check(CheckId::NetLink, &link.name, &link.identity);
        // A cloud attaches and detaches a guest's interfaces as its pods come and go.
        let is_fitted = !(link.detachable || link.wireless || is_guest);
        let attachment = if is_fitted { Attachment::Fitted } else { Attachment::Detachable };
        // Adding a card can give the others new PCI addresses, so a like port replaces this one.
        check.stands_for(
            DeviceClass::Net,
            attachment,
            &listed([link.name.clone(), link.driver.clone()]),
            &link.driver,
        );
        kernel::transmit_timeouts(&mut check, facts, &link.name, policy.window);
        grade_link(check, link, policy);
    }
}

fn grade_link(mut check: CheckBuilder, link: &NetLink, policy: &Settings) {
    check.note("driver", &*link.driver);
    if link.wireless {
        return check.skip("wireless");
    }
    check.note_some("bond", link.bond.as_ref().map(|bond| &*bond.name));
    if !link.enabled && link.bond.is_none() && link.unread.is_none() {
        return check.skip("not in use");
    }
    let Some(carrier) = link.carrier.or((!link.enabled).then_some(false)) else {
        return check.unknown(link.unread.as_ref());
    };
    check.unread(link.unread.as_ref());
    check.measure("carrier", carrier);
    connection(&mut check, link, carrier);
    if let Some(speed) = link.speed_mbps {
        check.level("speed_mbps", speed as f64, Limits::NONE.falling());
        let best = check.peak_ever("best_speed", speed);
        if check.lasts("slow", speed < best) {
            let summary =
                format!("{}, where it has run at {}", link_speed(speed), link_speed(best));
            check.fault(
                Grade::Warn,
                "speed_mbps",
                summary,
                format!("{ADVICE} If it is meant to be slower, acknowledge this."),
            );
        }
    }
    if check.lasts("half_duplex", link.half_duplex) {
        check.fault(
            Grade::Warn,
            "half_duplex",
            "half duplex",
            "Set both ends to negotiate, and check the cable.",
        );
    }
    let losses = ("carrier_losses", link.carrier_losses);
    counters(&mut check, losses, ("bad frame", link.errors), policy);
    if carrier {
        let speed =
            link.speed_mbps.map(|speed| format!(" at {}", link_speed(speed))).unwrap_or_default();
        check.finish(listed([link.driver.clone(), format!("up{speed}")]));
    } else {
        check.skip("no cable");
    }
}

/// A port with no cable is no fault, unless it has had one or a bond counts on it.
fn connection(check: &mut CheckBuilder, link: &NetLink, carrier: bool) {
    check.rule_out(&["down"]);
    let was_up = check.has_held("carrier", carrier) || check.had_fault("down");
    let bond = link.bond.as_ref();
    let is_down = match bond {
        Some(bond) => !carrier || bond.up == Some(false),
        None => was_up && !carrier,
    };
    if check.lasts("down", is_down) {
        let summary = match bond {
            Some(bond) => format!("it is down, so {} lacks a member", bond.name),
            None => "it was up, and has no carrier now".to_owned(),
        };
        check.fault(Grade::Warn, "down", summary, ADVICE);
    }
    let lacks_partner = !is_down && bond.is_some_and(|bond| bond.has_partner == Some(false));
    if check.lasts("no_lacp_partner", lacks_partner) {
        let advice = "Put its port on the switch into the same LACP group as the other members'.";
        check.fault(Grade::Warn, "no_lacp_partner", "the switch does not answer its LACP", advice);
    }
}

/// Judges a link's losses and its errors. The caller gives the key for the first, and the noun for
/// the second.
pub(super) fn counters(
    check: &mut CheckBuilder,
    (losses_key, losses): (&'static str, Option<u64>),
    (errors_noun, errors): (&str, Option<u64>),
    policy: &Settings,
) {
    let counters = [
        (losses_key, losses, policy.carrier_losses_warn, "flap", FLAPS_AT_START),
        ("errors", errors, policy.errors_warn, errors_noun, ERRORS_AT_START),
    ];
    for (key, total, limit, noun, at_start) in counters {
        let Some(total) = total else { continue };
        let recent = check.boot_counter(key, total, policy.window).recent_beyond_start(at_start);
        if let Some(grade) = Limits::warn(limit).reached_by(recent) {
            check.fault(
                grade,
                key,
                format!("{} in {}", count(recent, noun), policy.window),
                ADVICE,
            );
        }
    }
}
