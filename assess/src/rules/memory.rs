//! memory.available, memory.swap and memory.oom

use nodewell_proto::{Facts, Grade, Paging, Ram, Resource, Swap, TrailStep};

use crate::CheckId;
use crate::draft::{Draft, Sheet};
use crate::limits::Limits;
use crate::policy::{self, Span};
use crate::trails::STEPS_PER_WINDOW;
use crate::words::{binary_size, count, percent};

const LIGHTEN: &str =
    "Give this node fewer runs at a time, lower their memory limits, or add memory.";
const MIB: f64 = (1 << 20) as f64;
/// The swap-in counter is not read in every sample, so a rate is taken over at least this long.
const RATE_SECONDS: f64 = 9.0;

pub(super) fn grade(sheet: &mut Sheet) {
    let facts = sheet.facts;
    let ram = facts.ram.clone().unwrap_or_default();
    let paging = facts.paging.clone().unwrap_or_default();
    let swap_in = swap_in_rate(sheet, paging.swapped_in_bytes);
    let own_limits = &sheet.past.own_limits;
    let has_killed_at_a_limit = own_limits.have_just_killed;
    let is_short = is_low(&ram, &sheet.policy.memory)
        || (is_stalled(facts, &sheet.policy.memory)
            && !own_limits.explain(Resource::Memory, facts, sheet.policy));
    available(sheet.draft_for_host(CheckId::MemoryAvailable), &ram);
    swap(sheet.draft_for_host(CheckId::MemorySwap), facts, &ram, swap_in, is_short);
    oom(sheet.draft_for_host(CheckId::MemoryOom), &paging, has_killed_at_a_limit);
}

/// In bytes, and as a percentage.
fn available_memory(ram: &Ram) -> Option<(u64, f64)> {
    let total = ram.total_bytes?;
    let available = ram.available_bytes?.saturating_add(ram.zfs_reclaimable_bytes()).min(total);
    Some((available, percent(available, total)))
}

fn available(mut draft: Draft, ram: &Ram) {
    draft.note_some("total_bytes", ram.total_bytes);
    let Some((bytes, share)) = available_memory(ram) else {
        return draft.unknown(ram.unread.as_ref());
    };
    let policy = &draft.policy().memory;
    draft.note("available_bytes", bytes);
    let summary = format!("{} of {} available", binary_size(bytes), binary_size(ram.total_bytes()));
    let limits = if bytes < policy.plenty.0 {
        Limits::new(policy.available_warn, policy.available_fail)
    } else {
        Limits::NONE
    };
    if let Some(grade) =
        draft.level("available_percent", share, limits.falling().clearing_by(1.0).lasting())
    {
        draft.fault(grade, "available_percent", format!("only {summary}"), LIGHTEN);
    }
    draft.finish(summary);
}

/// In bytes a second. None until there are two readings, and when the counter stepped back.
fn swap_in_rate(sheet: &mut Sheet, swapped_in: Option<u64>) -> Option<f64> {
    let (now, bytes) = (sheet.now, swapped_in?);
    let (since, before, rate) = sheet.past.swap_in.get_or_insert((now, bytes, None));
    if now - *since >= RATE_SECONDS {
        *rate = bytes.checked_sub(*before).map(|grown| (grown as f64 / (now - *since)).round());
        (*since, *before) = (now, bytes);
    }
    *rate
}

pub(crate) fn is_low(ram: &Ram, policy: &policy::Memory) -> bool {
    available_memory(ram)
        .zip(policy.short_available.0)
        .is_some_and(|((bytes, share), limit)| share <= limit && bytes < policy.plenty.0)
}

fn is_stalled(facts: &Facts, policy: &policy::Memory) -> bool {
    let pressure = facts.pressures.iter().find(|pressure| pressure.resource() == Resource::Memory);
    let stalled = pressure.and_then(|pressure| pressure.some).map(|stall| stall.avg60);
    stalled.zip(policy.short_stall.0).is_some_and(|(stalled, limit)| stalled >= limit)
}

fn swap(mut draft: Draft, facts: &Facts, ram: &Ram, swap_in: Option<f64>, is_short: bool) {
    let areas = facts.swap.as_ref().map_or(&[][..], |swap: &Swap| &swap.areas);
    let from_areas = areas.iter().map(|area| (area.size_bytes, area.used_bytes));
    let totals = ram.swap_total_bytes.zip(ram.swap_used_bytes);
    let sum = |a: (u64, u64), b: (u64, u64)| (a.0.saturating_add(b.0), a.1.saturating_add(b.1));
    let Some((total, used)) = totals.or_else(|| from_areas.reduce(sum)) else {
        return draft.unknown(ram.unread.as_ref());
    };
    draft.note("total_bytes", total);
    draft.note("used_bytes", used);
    if total == 0 {
        return draft.skip("no swap");
    }
    let zram = areas.iter().filter(|area| area.zram);
    draft.note_some(
        "zram_total_bytes",
        zram.clone().map(|area| area.size_bytes).reduce(u64::saturating_add),
    );
    draft.note_some(
        "zram_stored_bytes",
        zram.clone().filter_map(|area| area.stored_bytes).reduce(u64::saturating_add),
    );
    draft.note_some(
        "zram_resident_bytes",
        zram.clone().filter_map(|area| area.resident_bytes).reduce(u64::saturating_add),
    );

    let policy = &draft.policy().memory;
    let is_full = draft.level(
        "used_percent",
        percent(used, total),
        Limits::warn(policy.swap_used_warn).clearing_by(5.0),
    );
    let limit = policy::Limit::<{ u64::MAX }>(policy.swap_in_warn.0.map(|mib| mib * MIB));
    let is_busy =
        swap_in.and_then(|rate| draft.level("swap_in_bytes_per_second", rate, Limits::warn(limit)));
    let mut summary = format!("{} of {} used", binary_size(used), binary_size(total));
    if let Some(rate) = swap_in.filter(|rate| *rate > 0.0) {
        summary += &format!(", {}/s swapped in", binary_size(rate as u64));
    }
    let is_strained = is_full.or(is_busy).is_some() && is_short;
    if draft.lasts("strained", is_strained) {
        draft.fault(
            Grade::Warn,
            "used_percent",
            format!("{summary}, while memory is short"),
            LIGHTEN,
        );
    }
    draft.finish(if zram.count() > 0 { summary + ", with zram" } else { summary });
}

fn oom(mut draft: Draft, paging: &Paging, has_killed_at_a_limit: bool) {
    let Some(kills) = paging.oom_kills else {
        return match &paging.unread {
            None => draft.skip("this kernel does not count OOM kills"),
            why => draft.unknown(why.as_ref()),
        };
    };
    let policy = &draft.policy().memory;
    let growth = draft.boot_counter("kills", kills, policy.oom_window);
    // With cgroup v1 the kernel keeps no such count, so it is made from the signs.
    let limit_ooms = paging.limit_ooms.unwrap_or_else(|| {
        let so_far = draft.steps("container_limit_hits").last().map_or(0, |step| step.value);
        so_far.saturating_add(has_killed_at_a_limit.into())
    });
    draft.boot_counter("container_limit_hits", limit_ooms, policy.oom_window);
    let at_limits = draft.steps("container_limit_hits");
    let was_a_limit_hit = at_limits.first().is_some_and(|first| first.value > 0);
    let before = growth.before.filter(|_| !was_a_limit_hit).unwrap_or(0);
    let recent =
        unexplained(draft.steps("kills"), at_limits, policy.oom_window).saturating_add(before);
    if let Some(grade) =
        Limits::new(policy.oom_kills_warn, policy.oom_kills_fail).reached_by(recent)
    {
        let advice = format!("The kernel log names what was killed. {LIGHTEN}");
        draft.fault(
            grade,
            "kills",
            format!("{} in {}", count(recent, "OOM kill"), policy.oom_window),
            advice,
        );
    }
    match kills {
        0 => draft.finish("no OOM kill since boot"),
        _ => draft.finish(format!(
            "{} since boot, none of them recent and the host's own",
            count(kills, "OOM kill")
        )),
    }
}

/// The kills that did not come together with a container hitting its own limit.
fn unexplained(kills: &[TrailStep], limit_hits: &[TrailStep], window: Span) -> u64 {
    let together = window.0 / STEPS_PER_WINDOW.unsigned_abs();
    // A first step that is newer than that of the kills is no first look. It is a hit that has left
    // the window before the kill that followed it.
    let is_first_a_hit =
        limit_hits.first().zip(kills.first()).is_some_and(|(hit, kill)| hit.at_unix > kill.at_unix);
    let is_explained = |kill: &TrailStep| {
        let mut hits = limit_hits.iter().skip(usize::from(!is_first_a_hit));
        hits.any(|hit| hit.at_unix.abs_diff(kill.at_unix) <= together)
    };
    kills
        .windows(2)
        .filter(|pair| !is_explained(&pair[1]))
        .map(|pair| pair[1].value.saturating_sub(pair[0].value))
        .sum()
}
