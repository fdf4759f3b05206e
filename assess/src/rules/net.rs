//! net.link

use nodewell_proto::{Grade, NetLink};

use super::listed;
use crate::CheckId;
use crate::draft::{Draft, Sheet};
use crate::limits::Limits;
use crate::words::{count, link_speed};

const ADVICE: &str = "Check the cable or transceiver, and the port on the switch.";
/// The most that setting up a link, its bond and its MTU explains.
const FLAPS_AT_START: u64 = 20;
const ERRORS_AT_START: u64 = 1000;

pub(super) fn grade(sheet: &mut Sheet) {
    for link in &sheet.facts.net_links {
        grade_link(sheet.draft(CheckId::NetLink, &link.name, &link.identity), link);
    }
}

fn grade_link(mut draft: Draft, link: &NetLink) {
    draft.note("driver", &*link.driver);
    if link.wireless {
        return draft.skip("wireless");
    }
    if !link.enabled && link.unread.is_none() {
        return draft.skip("not in use");
    }
    let Some(carrier) = link.carrier else { return draft.unknown(link.unread.as_ref()) };
    draft.unread(link.unread.as_ref());
    draft.note("carrier", carrier);
    let was_up = draft.has_held("carrier", carrier);
    if draft.lasts("down", was_up && !carrier) {
        draft.fault(Grade::Warn, "down", "it was up, and has no carrier now", ADVICE);
    }
    if let Some(speed) = link.speed_mbps {
        draft.level("speed_mbps", speed as f64, Limits::NONE.falling());
        let best = draft.peak_ever("best_speed", speed);
        if draft.lasts("slow", speed < best) {
            let summary =
                format!("{}, where it has run at {}", link_speed(speed), link_speed(best));
            draft.fault(
                Grade::Warn,
                "speed_mbps",
                summary,
                format!("{ADVICE} If it is meant to be slower, acknowledge this."),
            );
        }
    }
    if draft.lasts("half_duplex", link.half_duplex) {
        draft.fault(
            Grade::Warn,
            "half_duplex",
            "half duplex",
            "Set both ends to negotiate, and check the cable.",
        );
    }
    let policy = &draft.policy().net;
    let counters = [
        ("carrier_losses", link.carrier_losses, policy.carrier_losses_warn, "flap", FLAPS_AT_START),
        ("errors", link.errors, policy.errors_warn, "bad frame", ERRORS_AT_START),
    ];
    for (key, total, limit, noun, at_start) in counters {
        let Some(total) = total else { continue };
        let recent = draft.boot_counter(key, total, policy.window).recent_beyond_start(at_start);
        if let Some(grade) = Limits::warn(limit).reached_by(recent) {
            draft.fault(
                grade,
                key,
                format!("{} in {}", count(recent, noun), policy.window),
                ADVICE,
            );
        }
    }
    if carrier {
        let speed =
            link.speed_mbps.map(|speed| format!(" at {}", link_speed(speed))).unwrap_or_default();
        draft.finish(listed([link.driver.clone(), format!("up{speed}")]));
    } else {
        draft.skip("no cable");
    }
}
