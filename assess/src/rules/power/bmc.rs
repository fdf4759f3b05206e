//! bmc.log

use nodewell_proto::{BmcEvent, CheckId, Grade};

use super::Settings;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects};
use crate::words::count;

pub(crate) const LOG: Descriptor = Descriptor {
    title: "The faults in the BMC's event log",
    reads: "The dump of `platform-dump`, which asks `/dev/ipmi0`. With no dump it is skipped.",
    judges: "Fails on an uncorrected memory error, a processor's error and a fatal bus error, until \
        it is acknowledged, unless it was older than {window} at the first look. Warns on a power supply, a drive, a fan, a voltage or a temperature that the BMC \
        found at fault and has not cleared, if that was in this boot or within {window}. Warns \
        when the log has overflowed.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Host,
};

const START: &str = "Start `nodewell-platform-dump.timer` again, or acknowledge this.";
const FATAL: &str = "fatal_events";
const MAX_NAMED: usize = 6;
const THRESHOLD: u32 = 0x01;
const REDUNDANCY: u32 = 0x0b;
const SENSOR_SPECIFIC: u32 = 0x6f;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    /// A condition that holds until the BMC clears it.
    State,
    /// A one-off event, which the BMC may clear at once.
    Incident,
    Fatal,
}

/// The sensor types and offsets are those of tables 42-2 and 42-3 of IPMI 2.0.
fn meaning(event: &BmcEvent) -> Option<(Class, &'static str)> {
    // These offsets mean that a reading has crossed a critical or a non-recoverable limit.
    let is_beyond = event.event_type == THRESHOLD && [2, 4, 9, 11].contains(&event.offset);
    Some(match (event.event_type, event.sensor_type, event.offset) {
        (_, 0x01, _) if is_beyond => (Class::State, "a critical temperature"),
        (_, 0x02 | 0x03, _) if is_beyond => (Class::State, "a critical voltage or current"),
        (_, 0x04, _) if is_beyond => (Class::State, "a failing fan"),
        (REDUNDANCY, 0x08 | 0x09, 1 | 5) => (Class::State, "power that is no longer redundant"),
        (SENSOR_SPECIFIC, 0x07, 0 | 0x0b) => (Class::Fatal, "a processor's internal error"),
        (SENSOR_SPECIFIC, 0x07, 1) => (Class::Incident, "a processor's thermal trip"),
        (SENSOR_SPECIFIC, 0x08, 1) | (SENSOR_SPECIFIC, 0x09, 6) => {
            (Class::State, "a failed power supply")
        }
        (SENSOR_SPECIFIC, 0x08, 2) => (Class::State, "a power supply that is about to fail"),
        (SENSOR_SPECIFIC, 0x08, 3..=5) => (Class::State, "a power supply with no input"),
        (SENSOR_SPECIFIC, 0x0c, 1 | 3) => (Class::Fatal, "an uncorrected memory error"),
        (SENSOR_SPECIFIC, 0x0c, 4) => (Class::State, "a disabled memory module"),
        (SENSOR_SPECIFIC, 0x0c, 5) => (Class::Incident, "too many corrected memory errors"),
        (SENSOR_SPECIFIC, 0x0d, 1 | 2) => (Class::State, "a failing drive"),
        (SENSOR_SPECIFIC, 0x13, 4 | 5 | 8) => (Class::Incident, "an uncorrected bus error"),
        (SENSOR_SPECIFIC, 0x13, 0x0a) => (Class::Fatal, "a fatal bus error"),
        (SENSOR_SPECIFIC, 0x23, 1..=3) => (Class::Incident, "a reset by the watchdog"),
        _ => return None,
    })
}

pub(super) fn grade(context: &mut Context, policy: &Settings) {
    let (facts, now) = (context.facts, context.now as i64);
    let mut check = context.host_check(CheckId::BmcLog);
    check.hold_until_acknowledged(FATAL);
    let Some(platform) = &facts.platform else {
        if check.peak_ever("dumped", 0) > 0 {
            check.doubt("its dump is gone", START);
        }
        return check.skip("no dump of the BMC's log");
    };
    check.unread(platform.unread.as_ref());
    if platform.stale {
        check.stopped("its dump is overdue", START);
    }
    let Some(log) = &platform.bmc else { return check.skip("no BMC") };
    check.peak_ever("dumped", 1);
    let watched_for =
        check.peak_ever("watched", u64::MAX - now.unsigned_abs()) - (u64::MAX - now.unsigned_abs());
    check.unread(log.unread.as_ref());
    check.measure("entries", log.entries);
    let counts = |(event, (class, _)): &(&BmcEvent, (Class, &str))| {
        let Some(age) = event.at_unix.map(|at| now.saturating_sub(at).max(0).unsigned_abs()) else {
            return false;
        };
        match class {
            Class::State => {
                !is_over(event, &log.events) && age < policy.window.0.max(facts.uptime_seconds())
            }
            Class::Incident => age < policy.window.0,
            Class::Fatal => age < policy.window.0.saturating_add(watched_for),
        }
    };
    let found: Vec<_> =
        log.events.iter().filter_map(|it| Some((it, meaning(it)?))).filter(counts).collect();
    for (grade, key) in [(Grade::Fail, FATAL), (Grade::Warn, "events")] {
        let own = || {
            found
                .iter()
                .filter(|(_, (class, _))| (*class == Class::Fatal) == (grade == Grade::Fail))
        };
        let named: Vec<_> = own()
            .map(|(event, (_, what))| format!("{what} (sensor {:#04x})", event.sensor))
            .collect();
        if !named.is_empty() {
            let advice = "`ipmitool sel elist` names the part. Mend it, then acknowledge this.";
            let summary = named[named.len().saturating_sub(MAX_NAMED)..].join(", ");
            check.fault(grade, key, summary, advice).of_parts(own().map(|(event, _)| event.record));
        }
    }
    if log.overflowed {
        check.fault(
            Grade::Warn,
            "overflowed",
            "the log is full, and drops events",
            "Save it, then run `ipmitool sel clear`.",
        );
    }
    check.finish(format!("no fault in {}", count(log.entries.into(), "event")));
}

/// A redundancy sensor ends one state by entering another. `all` has the newest last.
fn is_over(event: &BmcEvent, all: &[BmcEvent]) -> bool {
    let is_entered = |it: &&BmcEvent| {
        (it.sensor, it.event_type, it.deasserted) == (event.sensor, REDUNDANCY, false)
    };
    let is_redundant_again = all.iter().rfind(is_entered).is_some_and(|newest| newest.offset == 0);
    event.deasserted || (event.event_type == REDUNDANCY && is_redundant_again)
}
