//! memory.oom

use nodewell_proto::{CheckId, HistoryStep};

use super::{LIGHTEN, Settings};
use crate::context::Context;
use crate::descriptor::{Descriptor, Subjects};
use crate::history::STEPS_PER_WINDOW;
use crate::limits::Limits;
use crate::rules::listed;
use crate::settings::Span;
use crate::words::count;

pub(crate) const OOM: Descriptor = Descriptor {
    title: "Processes killed for lack of memory",
    reads: "`oom_kill` and `allocstall` in `/proc/vmstat`, and `memory.events` of the control \
        groups.",
    judges: "Warns from {oom_kills_warn} kill in {oom_window}. A kill at a service's or a \
        container's own limit does not count. One at the kubelet's limit for all pods does.",
    section: Some(Settings::SECTION),
    subjects: Subjects::Host,
};

pub(super) fn grade(context: &mut Context, policy: &Settings) {
    let paging = context.facts.paging.clone().unwrap_or_default();
    let has_killed_at_a_limit = context.state.own_limits.have_just_killed;
    let mut check = context.host_check(CheckId::MemoryOom);
    let Some(kills) = paging.oom_kills else {
        return match &paging.unread {
            None => check.skip("this kernel does not count OOM kills"),
            why => check.unknown(why.as_ref()),
        };
    };
    let growth = check.boot_counter("kills", kills, policy.oom_window);
    // With cgroup v1 the kernel keeps no such count, so it is estimated from `OwnLimits`.
    let limit_ooms = paging.limit_ooms.unwrap_or_else(|| {
        let so_far = check.steps("container_limit_hits").last().map_or(0, |step| step.value);
        so_far.saturating_add(has_killed_at_a_limit.into())
    });
    check.boot_counter("container_limit_hits", limit_ooms, policy.oom_window);
    let at_limits = check.steps("container_limit_hits");
    let was_a_limit_hit = at_limits.first().is_some_and(|first| first.value > 0);
    let before = growth.before.filter(|_| !was_a_limit_hit).unwrap_or(0);
    let recent =
        unexplained(check.steps("kills"), at_limits, policy.oom_window).saturating_add(before);
    // A container that hits its own limit at about the same time does not explain these.
    let at_the_pods_limit = paging.pods_limit_ooms.map_or(0, |ooms| {
        check.boot_counter("pods_limit_hits", ooms, policy.oom_window).recent().min(growth.recent())
    });
    let recent = recent.max(at_the_pods_limit);
    let cause = if at_the_pods_limit > 0 { ", at the limit of all pods" } else { "" };
    if let Some(grade) =
        Limits::new(policy.oom_kills_warn, policy.oom_kills_fail).reached_by(recent)
    {
        let advice = format!("The kernel log names what was killed. {LIGHTEN}");
        check.fault(
            grade,
            "kills",
            format!("{} in {}{cause}", count(recent, "OOM kill"), policy.oom_window),
            advice,
        );
    }
    match kills {
        0 => check.finish("no OOM kill since boot"),
        _ => check.finish(listed([
            format!("{} since boot, but the host has not run out lately", count(kills, "OOM kill")),
            match &*paging.limited_group {
                "" => String::new(),
                group => format!("and {group} has run into its own limit"),
            },
        ])),
    }
}

/// The kills that did not come together with a container hitting its own limit.
fn unexplained(kills: &[HistoryStep], limit_hits: &[HistoryStep], window: Span) -> u64 {
    let together = window.0 / STEPS_PER_WINDOW.unsigned_abs();
    // If the first hit is newer than the first step of the kills, it is not the initial reading. It
    // is a real hit, which left the window before the kill that followed it.
    let is_first_a_hit =
        limit_hits.first().zip(kills.first()).is_some_and(|(hit, kill)| hit.at_unix > kill.at_unix);
    let is_explained = |kill: &HistoryStep| {
        let mut hits = limit_hits.iter().skip(usize::from(!is_first_a_hit));
        hits.any(|hit| hit.at_unix.abs_diff(kill.at_unix) <= together)
    };
    kills
        .windows(2)
        .filter(|pair| !is_explained(&pair[1]))
        .map(|pair| pair[1].value.saturating_sub(pair[0].value))
        .sum()
}
