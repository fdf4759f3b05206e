//! Counts events by kind and device, in bounded memory.

use nodewell_proto::KernelEventKind::{self, *};
use nodewell_proto::{KernelEvents, KernelLog};

use super::classify::{Change, Finding};

/// A burst ends with this much silence, or when it has lasted `MAX_BURST_SECONDS`.
const SILENCE_SECONDS: u64 = 10;
const MAX_BURST_SECONDS: u64 = 60;
/// How many of one device's events of a kind have their times kept.
const MAX_TIMES: usize = 32;
const MAX_TALLIES: usize = 128;
const MAX_LINE_CHARS: usize = 200;

#[derive(Debug, PartialEq)]
pub(super) enum Effect {
    None,
    /// The line is a part of a burst.
    Continued,
    /// An event began, or faults ended.
    News,
}

pub(super) fn count(
    log: &mut KernelLog,
    Finding { change, device, code, .. }: Finding,
    container_id: String,
    seconds: u64,
    line: &str,
) -> Effect {
    let tallies = &mut log.events;
    let kind = match change {
        Change::Add(kind) => kind,
        Change::AddUnlessAnnounced(kind) => {
            let is_its_event = |it: &KernelEvents| {
                (device.is_empty() || it.device == device)
                    && seconds.abs_diff(it.last_seconds) < SILENCE_SECONDS
            };
            if tallies.iter().any(is_its_event) {
                return Effect::None;
            }
            kind
        }
        Change::End(kinds) => {
            let before = tallies.len();
            tallies.retain(|it| it.device != device || !kinds.contains(&it.kind()));
            return if tallies.len() < before { Effect::News } else { Effect::None };
        }
    };
    if kind == DiskAttached {
        tallies.retain(|it| it.device != device || it.kind() != RemovableDiskAttached);
        // An attachment matters only for a device name that has had events, and a host may have
        // hundreds of disks.
        if !tallies.iter().any(|it| it.device.starts_with(&device)) {
            return Effect::None;
        }
    }
    let key = (kind, &*device, code, &*container_id);
    let known =
        tallies.iter().position(|it| (it.kind(), &*it.device, it.code, &*it.container_id) == key);
    let tally = match known {
        Some(position) => &mut tallies[position],
        None => {
            make_room(tallies);
            let kind = kind.into();
            tallies.push_mut(KernelEvents {
                kind,
                device,
                code,
                container_id,
                ..KernelEvents::default()
            })
        }
    };
    let is_same_burst = tally.began_seconds.last().is_some_and(|began| {
        seconds.abs_diff(tally.last_seconds) < SILENCE_SECONDS
            && seconds.abs_diff(*began) < MAX_BURST_SECONDS
    });
    tally.last_seconds = seconds;
    if is_same_burst {
        return Effect::Continued;
    }
    tally.count = tally.count.saturating_add(1);
    if tally.began_seconds.len() >= MAX_TIMES {
        tally.began_seconds.remove(0);
    }
    tally.began_seconds.push(seconds);
    tally.line = line.chars().filter(|char| !char.is_control()).take(MAX_LINE_CHARS).collect();
    Effect::News
}

/// Drops the tally that matters least, so that no flood of small things hides a fatal one.
fn make_room(tallies: &mut Vec<KernelEvents>) {
    let weight = |kind: KernelEventKind| match kind {
        GpuApplication | BondMemberDown | DiskAttached | RemovableDiskAttached => 0,
        HardwareUncorrected | DiskDead | GpuReset | GpuReboot | GpuReplace | NvswitchFatal => 2,
        _ => 1,
    };
    let least = (0..tallies.len())
        .min_by_key(|at| (weight(tallies[*at].kind()), tallies[*at].last_seconds));
    if let Some(least) = least.filter(|_| tallies.len() >= MAX_TALLIES) {
        tallies.remove(least);
    }
}
