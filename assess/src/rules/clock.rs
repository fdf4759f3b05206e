//! clock.sync

use nodewell_proto::{Grade, Obstacle};

use super::is_obstacle;
use crate::CheckId;
use crate::draft::Sheet;

const ADVICE: &str = "Run chrony or systemd-timesyncd, and let it reach a time server. A wrong \
    clock breaks TLS and caches.";

pub(super) fn grade(sheet: &mut Sheet) {
    let facts = sheet.facts;
    let clock = facts.clock.clone().unwrap_or_default();
    let mut draft = sheet.draft_for_host(CheckId::ClockSync);
    let Some(synchronized) = clock.synchronized else {
        if is_obstacle(clock.unread.as_ref(), Obstacle::Missing) {
            draft.doubt(
                "no clock state is recorded under this root",
                "Run the report on the host, or on a snapshot of it.",
            );
        }
        return draft.unknown(clock.unread.as_ref());
    };
    draft.note("synchronized", synchronized);
    let was_synchronized = draft.has_held("synchronized", synchronized);
    let is_guest = facts.cpu.as_ref().is_some_and(|cpu| cpu.hypervisor);
    let is_starting =
        facts.uptime_seconds.is_some_and(|uptime| uptime < draft.policy().clock.grace.0);
    match (synchronized, was_synchronized) {
        (true, _) => {}
        (_, false) if is_guest => {
            draft.doubt("no time service runs; the hypervisor may keep the time", ADVICE)
        }
        (_, false) if is_starting => {
            draft.doubt("not yet synchronized since boot", "Give the time service a few minutes.")
        }
        _ => draft.fault(Grade::Warn, "synchronized", "the clock is not synchronized", ADVICE),
    }
    draft.finish("synchronized");
}
