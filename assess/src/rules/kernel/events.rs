//! Judges the events of the kernel's log, and hands each to the check of its device.

use nodewell_proto::KernelEventKind::{self, *};
use nodewell_proto::{CheckId, Grade, KernelEvents, KernelLog, Remedy};

use super::Settings;
use super::kinds::{self, Kind, Severity};
use super::owner::{self, Owner};
use crate::context::Context;
use crate::history;
use crate::limits::Limits;
use crate::logged::{Finding, Logged};

/// Events that begin this close together count as one, even if the log has several names for the
/// device.
const SAME_EVENT_SECONDS: u64 = 10;
/// The kernel reads a disk's partitions, and may log errors, this long before it logs the
/// attachment.
const ATTACHING_SECONDS: u64 = 120;
/// IOMMU faults this soon after boot are ignored, since firmware and drivers cause stray ones.
const BOOTING_SECONDS: u64 = 60;
const MAX_NAMED: usize = 4;

/// The logged events of one kind that count against one check.
struct Group<'f> {
    id: CheckId,
    identity: &'f str,
    kind: KernelEventKind,
    tallies: Vec<&'f KernelEvents>,
    /// When each event began, as far as that is kept.
    times: Vec<u64>,
    /// The events whose times are no longer kept.
    untimed: u64,
}

/// This must run before every rule.
pub(crate) fn attribute(context: &mut Context, policy: &Settings) {
    let Some(log) = &context.facts.kernel_log else { return };
    let mut groups: Vec<Group> = Vec::new();
    for events in log.events.iter().filter(|it| kinds::of(it.kind()).is_some()) {
        let Some((id, identity, since)) = place(context, log, events) else { continue };
        let kind = events.kind();
        let known =
            groups.iter().position(|it| (it.id, it.identity, it.kind) == (id, identity, kind));
        let group = match known {
            Some(position) => &mut groups[position],
            None => groups.push_mut(Group {
                id,
                identity,
                kind,
                tallies: vec![],
                times: vec![],
                untimed: 0,
            }),
        };
        group.tallies.push(events);
        group.times.extend(events.began_seconds.iter().filter(|began| **began >= since));
        if events.began_seconds.first() >= Some(&since) {
            group.untimed += events.count.saturating_sub(events.began_seconds.len() as u64);
        }
    }
    let findings = groups.into_iter().filter_map(|group| judge(group, log.now_seconds(), policy));
    context.logged =
        Logged { is_read: log.unread.is_none() && !log.stale, findings: findings.collect() };
}

/// The check that the events count against, and the time from which they do.
fn place<'f>(
    context: &mut Context<'f>,
    log: &KernelLog,
    events: &KernelEvents,
) -> Option<(CheckId, &'f str, u64)> {
    let owner = owner::of(context.facts, events);
    let histories = &mut context.state.histories;
    // Events that a device's own check has counted go with the device, and do not move to the host
    // when it is gone.
    let name = format!("had {} {} {}", events.kind, events.device, events.code);
    let had_until = histories.peak(
        history::key(CheckId::KernelLog.name(), "", &name),
        if owner == Owner::Host { 0 } else { events.last_seconds.saturating_add(1) },
        true,
    );
    let is_its_disk = |it: &&KernelEvents| {
        owner::is_part_of(&events.device, &it.device)
            || events.device.starts_with(&format!("{}n", it.device))
    };
    let attached =
        log.events.iter().filter(|it| [DiskAttached, RemovableDiskAttached].contains(&it.kind()));
    let attached = attached.filter(is_its_disk).max_by_key(|it| it.last_seconds);
    match owner {
        Owner::Nobody => None,
        // The errors are from a removable disk that was unplugged.
        Owner::Host if attached.is_some_and(|it| it.kind() == RemovableDiskAttached) => None,
        Owner::Host => Some((CheckId::KernelLog, "", had_until)),
        Owner::Check(id, identity) => {
            // A new disk does not inherit the events of its name. One that dropped out and came
            // back keeps its past.
            let since = attached.map_or(0, |it| it.last_seconds.saturating_sub(ATTACHING_SECONDS));
            let key = history::key(id.name(), identity, &format!("named {}", events.device));
            Some((id, identity, u64::MAX - histories.peak(key, u64::MAX - since, true)))
        }
    }
}

fn judge(mut group: Group, now: u64, policy: &Settings) -> Option<Finding> {
    let Kind { key, noun, severity, advice } = kinds::of(group.kind)?;
    group.times.sort_unstable();
    group.times.dedup_by(|later, earlier| *later - *earlier < SAME_EVENT_SECONDS);
    let count = group.untimed.saturating_add(group.times.len() as u64);
    let start = now.saturating_sub(policy.window.0).max(if group.kind == IommuFault {
        BOOTING_SECONDS
    } else {
        0
    });
    let recent = group.times.iter().filter(|began| **began >= start).count() as u64;
    let grade = match severity {
        _ if count == 0 => return None,
        Severity::Noted => None,
        Severity::Corrected => Limits::warn(policy.corrected_warn).reached_by(recent),
        Severity::Repeated => Limits::warn(policy.repeats_warn).reached_by(recent),
        Severity::Warning => (recent > 0).then_some(Grade::Warn),
        Severity::Serious => Limits::fail(policy.repeats_fail)
            .reached_by(recent)
            .or((recent > 0).then_some(Grade::Warn)),
        Severity::Lasting => Some(Grade::Warn),
        Severity::Fatal | Severity::Latched => Some(Grade::Fail),
    };
    // Storage that no check stands for may be a pod's, or an image that a run has mounted.
    let may_be_foreign = group.id == CheckId::KernelLog
        && matches!(group.kind, DiskError | DiskReset | FilesystemError | FilesystemStopped);
    let times =
        match severity {
            Severity::Lasting | Severity::Fatal | Severity::Latched | Severity::Noted => {
                if count > 1 { format!(" {count} times") } else { String::new() }
            }
            _ if recent == 1 => format!(" once in {}", policy.window),
            _ if group.untimed > 0 && recent == group.times.len() as u64 => {
                format!(" at least {recent} times in {}", policy.window)
            }
            _ => format!(" {recent} times in {}", policy.window),
        };
    Some(Finding {
        id: group.id,
        identity: group.identity.to_owned(),
        key,
        count,
        window: policy.window,
        line: group.tallies.iter().max_by_key(|it| it.last_seconds)?.line.clone(),
        grade: if may_be_foreign { grade.min(Some(Grade::Warn)) } else { grade },
        summary: match recent > 0 || grade.is_some() {
            true => format!("{noun}{} logged{times}", particulars(&group)),
            false => String::new(),
        },
        advice,
        remedy: if group.kind == GpuReplace { Remedy::Replace } else { Remedy::Other },
        is_latched: severity == Severity::Latched,
    })
}

/// Such as ` (Xid 79, 0000:91:00.0)`. A device's own check need not name it.
fn particulars(group: &Group) -> String {
    let scheme =
        if matches!(group.kind, NvswitchFatal | NvswitchNonfatal) { "SXid" } else { "Xid" };
    let codes =
        group.tallies.iter().filter(|it| it.code > 0).map(|it| format!("{scheme} {}", it.code));
    let devices =
        group.tallies.iter().filter(|_| group.id == CheckId::KernelLog).map(|it| it.device.clone());
    let mut names: Vec<String> = Vec::new();
    for name in codes.chain(devices) {
        if !name.is_empty() && !names.contains(&name) {
            names.push(name);
        }
    }
    match names.len() {
        0 => String::new(),
        1..=MAX_NAMED => format!(" ({})", names.join(", ")),
        _ => format!(" ({} and more)", names[..MAX_NAMED].join(", ")),
    }
}
