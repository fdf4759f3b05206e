//! Finds the service or the container that suffers at its own limit, in cgroup v2.

use super::number_after;
use crate::Root;
use crate::root::{Dir, clean};

pub(super) const TOP: &str = "/sys/fs/cgroup";
/// Bounds what one search costs.
const MAX_GROUPS: usize = 2000;
/// The share of its limit from which a group is at the limit. Reclaim keeps it a little below.
const NEAR_LIMIT: f64 = 0.9;
/// A group that was throttled in more than one of this many periods is held back by its limit.
const OFTEN_THROTTLED: u64 = 10;
/// Some CPU pressure is normal, so only this much is worth a search.
pub(super) const HIGH_CPU_PRESSURE: f64 = 50.0;

/// The kubelet gives this group all the memory that pods may have, so its limit is the node's.
pub(super) fn holds_all_pods(name: &str) -> bool {
    name.trim_end_matches(".slice").ends_with("kubepods")
}

/// The name of the group that waits most for memory at its own limit, or nothing. `stalled` gives a
/// group's pressure.
pub(super) fn most_stalled(root: &Root, stalled: impl Fn(&Dir) -> Option<f64>) -> String {
    let is_at_its_limit = |group: &Dir| {
        let limit =
            ["memory.max", "memory.high"].iter().filter_map(|it| group.number::<u64>(it).ok());
        let held = group.number::<u64>("memory.current").ok();
        held.zip(limit.min()).is_some_and(|(held, limit)| held as f64 >= NEAR_LIMIT * limit as f64)
    };
    worst(
        root,
        "stalled-group",
        |group| stalled(group).is_none_or(|percent| percent >= 1.0),
        |group| is_at_its_limit(group).then(|| stalled(group).unwrap_or_default() as u64),
    )
}

/// The name of the group that waits most for a CPU and has used up its own limit, or nothing.
pub(super) fn most_throttled(root: &Root, stalled: impl Fn(&Dir) -> Option<f64>) -> String {
    let is_throttled = |group: &Dir| {
        let stat = group.text("cpu.stat").unwrap_or_default();
        let periods = number_after(&stat, "nr_throttled").zip(number_after(&stat, "nr_periods"));
        periods.is_some_and(|(throttled, all)| throttled > all / OFTEN_THROTTLED)
    };
    worst(
        root,
        "throttled-group",
        |group| stalled(group).is_none_or(|percent| percent >= HIGH_CPU_PRESSURE),
        |group| is_throttled(group).then(|| stalled(group).unwrap_or_default() as u64),
    )
}

/// The name of the group that has most often run out of memory at its own limit, or nothing.
pub(super) fn most_often_out_of_memory(root: &Root) -> String {
    worst(
        root,
        "out-of-memory-group",
        |group| ooms(group, "memory.events") > Some(0),
        |group| ooms(group, "memory.events.local").filter(|ooms| *ooms > 0),
    )
}

pub(super) fn ooms(group: &Dir, file: &str) -> Option<u64> {
    number_after(&group.text(file).ok()?, "oom")
}

/// A group's counts include those of all below it, so `is_affected` prunes the search.
fn worst(
    root: &Root,
    answer: &str,
    is_affected: impl Fn(&Dir) -> bool,
    badness: impl Fn(&Dir) -> Option<u64>,
) -> String {
    let search = || {
        // A snapshot keeps the answer, and not the name of every service.
        let root = root.unrecorded();
        let mut pending = vec![TOP.to_owned()];
        let (mut worst, mut budget) = (None, MAX_GROUPS);
        while let Some(path) = pending.pop() {
            for name in root.directories(&path).unwrap_or_default().iter().take(budget) {
                budget -= 1;
                let group = root.dir(&*path).dir(name);
                if is_affected(&group) {
                    let badness = badness(&group).filter(|_| !holds_all_pods(name));
                    worst = worst.max(badness.map(|badness| (badness, clean(name))));
                    pending.push(group.path);
                }
            }
        }
        Ok(worst.map(|(_, name)| name).unwrap_or_default())
    };
    if root.dir(TOP).has("memory/memory.limit_in_bytes") {
        return String::new();
    }
    root.ask(answer, search).unwrap_or_default()
}
