//! memory.swap

use nodewell_proto::{CheckId, Facts, Grade, Ram, Resource, Swap};

use super::{LIGHTEN, Settings};
use crate::builder::CheckBuilder;
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects};
use crate::limits::Limits;
use crate::settings::Limit;
use crate::words::{binary_size, percent};

pub(crate) const SWAP: Descriptor = Descriptor {
    title: "Swap and zram",
    reads: "`/proc/meminfo`, `/proc/swaps`, `pswpin` in `/proc/vmstat`, and zram's `mm_stat`.",
    judges: "Warns from {swap_used_warn}% used or {swap_in_warn} MiB/s swapped in, but only while \
        memory is short: at most {short_available}% is available, or some task waited for \
        memory for {short_stall}% of the last minute.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Host,
};

const MIB: f64 = (1 << 20) as f64;
/// The swap-in counter is not read in every sample, so a rate is taken over at least this long.
const RATE_SECONDS: f64 = 9.0;

pub(super) fn grade(context: &mut Context, ram: &Ram, policy: &Settings) {
    let facts = context.facts;
    let swap_in = swap_in_rate(context, facts.paging.as_ref().and_then(|it| it.swapped_in_bytes));
    let is_low = super::is_low(ram, policy);
    let is_a_runs_own = context.state.own_limits.explain(Resource::Memory, facts, is_low);
    let is_short = is_low || (is_stalled(facts, policy) && !is_a_runs_own);
    swap(context.host_check(CheckId::MemorySwap), facts, ram, swap_in, is_short, policy);
}

/// In bytes a second. None until there are two readings, and when the counter stepped back.
fn swap_in_rate(context: &mut Context, swapped_in: Option<u64>) -> Option<f64> {
    let (now, bytes) = (context.now, swapped_in?);
    let (since, before, rate) = context.state.swap_in.get_or_insert((now, bytes, None));
    if now - *since >= RATE_SECONDS {
        *rate = bytes.checked_sub(*before).map(|grown| (grown as f64 / (now - *since)).round());
        (*since, *before) = (now, bytes);
    }
    *rate
}

fn is_stalled(facts: &Facts, policy: &Settings) -> bool {
    let pressure = facts.pressures.iter().find(|pressure| pressure.resource() == Resource::Memory);
    // A control group that waits at its own limit is not the host being short.
    let pressure = pressure.filter(|pressure| pressure.limited_group.is_empty());
    let stalled = pressure.and_then(|pressure| pressure.some).map(|stall| stall.avg60);
    stalled.zip(policy.short_stall.0).is_some_and(|(stalled, limit)| stalled >= limit)
}

fn swap(
    mut check: CheckBuilder,
    facts: &Facts,
    ram: &Ram,
    swap_in: Option<f64>,
    is_short: bool,
    policy: &Settings,
) {
    let areas = facts.swap.as_ref().map_or(&[][..], |swap: &Swap| &swap.areas);
    let from_areas = areas.iter().map(|area| (area.size_bytes, area.used_bytes));
    let totals = ram.swap_total_bytes.zip(ram.swap_used_bytes);
    let sum = |a: (u64, u64), b: (u64, u64)| (a.0.saturating_add(b.0), a.1.saturating_add(b.1));
    let Some((total, used)) = totals.or_else(|| from_areas.reduce(sum)) else {
        return check.unknown(ram.unread.as_ref());
    };
    check.note("total_bytes", total);
    check.note("used_bytes", used);
    if total == 0 {
        return check.skip("no swap");
    }
    let zram = areas.iter().filter(|area| area.zram);
    check.note_some(
        "zram_total_bytes",
        zram.clone().map(|area| area.size_bytes).reduce(u64::saturating_add),
    );
    check.note_some(
        "zram_stored_bytes",
        zram.clone().filter_map(|area| area.stored_bytes).reduce(u64::saturating_add),
    );
    check.note_some(
        "zram_resident_bytes",
        zram.clone().filter_map(|area| area.resident_bytes).reduce(u64::saturating_add),
    );

    let is_full = check.level(
        "used_percent",
        percent(used, total),
        Limits::warn(policy.swap_used_warn).clearing_by(5.0),
    );
    let limit = Limit::<{ u64::MAX }>(policy.swap_in_warn.0.map(|mib| mib * MIB));
    let is_busy =
        swap_in.and_then(|rate| check.level("swap_in_bytes_per_second", rate, Limits::warn(limit)));
    let mut summary = format!("{} of {} used", binary_size(used), binary_size(total));
    if let Some(rate) = swap_in.filter(|rate| *rate > 0.0) {
        summary += &format!(", {}/s swapped in", binary_size(rate as u64));
    }
    let is_strained = is_full.or(is_busy).is_some() && is_short;
    if check.lasts("strained", is_strained) {
        check.fault(
            Grade::Warn,
            "used_percent",
            format!("{summary}, while memory is short"),
            LIGHTEN,
        );
    }
    check.finish(if zram.count() > 0 { summary + ", with zram" } else { summary });
}
