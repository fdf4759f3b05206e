//! Memory, swap, and the kernel's paging counters.

use nix::unistd::{SysconfVar, sysconf};
use nodewell_proto::{Obstacle, Paging, Ram, Swap, SwapArea};

use super::{cgroup, number_after};
use crate::Root;
use crate::probe::{Pace, Probe};
use crate::root::{base_name, clean};
use crate::unread::{Read, ReadExt, garbled, unread};

const MEMINFO: &str = "/proc/meminfo";
const VMSTAT: &str = "/proc/vmstat";
const SWAPS: &str = "/proc/swaps";
const ZFS_CACHE: &str = "/proc/spl/kstat/zfs/arcstats";

pub(super) fn probes() -> Vec<Probe> {
    let mut last = Paging::default();
    vec![
        Probe::new("ram", Pace::Live, Ram::default(), |root| {
            ram(root).unwrap_or_else(|why| Ram { unread: Some(why), ..Ram::default() })
        }),
        Probe::new("paging", Pace::Steady, Paging::default(), move |root| {
            let read = paging(root, &last);
            last = read.unwrap_or_else(|why| Paging { unread: Some(why), ..Paging::default() });
            last.clone()
        }),
        Probe::new("swap", Pace::Steady, Swap::default(), |root| match swap_areas(root) {
            Ok(areas) => Swap { areas, unread: None },
            Err(why) => Swap { areas: Vec::new(), unread: Some(why) },
        }),
    ]
}

/// `MemTotal:       15666184 kB`. It is read by key, so that a missing line costs only its value.
fn ram(root: &Root) -> Read<Ram> {
    let text = root.text(MEMINFO)?;
    let lines: Vec<_> = text.lines().collect();
    let bytes = |key: &str| {
        let line = lines.iter().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
        line.trim().strip_suffix(" kB")?.parse::<u64>().ok()?.checked_mul(1024)
    };
    let total = bytes("MemTotal").filter(|total| *total > 0).ok_or_else(|| garbled(MEMINFO))?;
    let available = bytes("MemAvailable").filter(|available| *available <= total);
    let swap_total = bytes("SwapTotal");
    // Before Linux 4.16 only the pages of the default size are shown.
    let huge_pages = bytes("Hugetlb")
        .or_else(|| number_after(&text, "HugePages_Total:")?.checked_mul(bytes("Hugepagesize")?));
    let lacking = || unread(Obstacle::Garbled, format!("{MEMINFO} has no usable MemAvailable"));
    Ok(Ram {
        total_bytes: Some(total),
        available_bytes: available,
        swap_total_bytes: swap_total,
        swap_used_bytes: swap_total.and_then(|total| total.checked_sub(bytes("SwapFree")?)),
        corrupted_bytes: bytes("HardwareCorrupted"),
        // This costs another read, and matters only once memory looks short.
        zfs_reclaimable_bytes: available
            .filter(|available| *available < total / 4)
            .and_then(|_| zfs_reclaimable(root)),
        huge_pages_bytes: huge_pages.filter(|bytes| *bytes < total),
        unread: available.is_none().then(lacking),
    })
}

/// `size 4 8589934592`: a name, a type and a value.
fn zfs_reclaimable(root: &Root) -> Option<u64> {
    let text = root.text(ZFS_CACHE).ok()?;
    let value = |key| {
        let line = text.lines().find(|line| line.split(' ').next() == Some(key))?;
        line.split_whitespace().nth(2)?.parse::<u64>().ok()
    };
    Some(value("size")?.saturating_sub(value("c_min")?))
}

fn paging(root: &Root, last: &Paging) -> Read<Paging> {
    let text = root.text(VMSTAT)?;
    let (swapped_in, oom_kills) = (number_after(&text, "pswpin"), number_after(&text, "oom_kill"));
    if swapped_in.is_none() && oom_kills.is_none() {
        return Err(garbled(VMSTAT));
    }
    let (limit_ooms, pods_limit_ooms) =
        if oom_kills == Some(0) { Some((0, 0)) } else { limit_ooms(root) }.unzip();
    let page_bytes = sysconf(SysconfVar::PAGE_SIZE).ok().flatten().unwrap_or(4096).unsigned_abs();
    Ok(Paging {
        swapped_in_bytes: swapped_in.map(|pages| pages.saturating_mul(page_bytes)),
        oom_kills,
        limit_ooms,
        pods_limit_ooms,
        limited_group: match limit_ooms {
            None | Some(0) => String::new(),
            _ if limit_ooms == last.limit_ooms => last.limited_group.clone(),
            _ => cgroup::most_often_out_of_memory(root),
        },
        reclaim_stalls: reclaim_stalls(&text).map(|it| it.saturating_add(pods_limit_hits_v1(root))),
        unread: None,
    })
}

/// `allocstall_normal 12`: a line for each zone, or before Linux 4.8 one for all.
fn reclaim_stalls(vmstat: &str) -> Option<u64> {
    let count = |line: &str| line.strip_prefix("allocstall")?.split_once(' ')?.1.parse().ok();
    vmstat.lines().filter_map(count).reduce(u64::saturating_add)
}

/// How often services and containers ran out at their own limits, and how often all pods did. The
/// counts of `memory.events` include those of all groups below, so the top ones suffice.
fn limit_ooms(root: &Root) -> Option<(u64, u64)> {
    let groups = root.dir(cgroup::TOP);
    let count = |name: &String| {
        let group = groups.dir(name);
        let all = cgroup::ooms(&group, "memory.events")?;
        let of_pods =
            cgroup::holds_all_pods(name).then(|| cgroup::ooms(&group, "memory.events.local"));
        let of_pods = of_pods.flatten().unwrap_or(0);
        Some((all.saturating_sub(of_pods), of_pods))
    };
    let sum = |a: (u64, u64), b: (u64, u64)| (a.0.saturating_add(b.0), a.1.saturating_add(b.1));
    groups.list().ok()?.iter().filter_map(count).reduce(sum)
}

/// In cgroup v1, how often a task had to free memory because all pods together had none left.
fn pods_limit_hits_v1(root: &Root) -> u64 {
    let groups = root.dir(cgroup::TOP).dir("memory");
    let hits = |name: &&str| groups.dir(name).number("memory.failcnt").ok();
    ["kubepods", "kubepods.slice"].iter().find_map(hits).unwrap_or(0)
}

/// `/dev/zram0  partition  65532  0  -2`, in KiB, under a line of headings.
fn swap_areas(root: &Root) -> Read<Vec<SwapArea>> {
    let text = root.text(SWAPS).optional()?.unwrap_or_default();
    let area = |line: &str| {
        let [name, _, size, used, ..] = *line.split_whitespace().collect::<Vec<_>>() else {
            return None;
        };
        let mut area = SwapArea {
            name: clean(name),
            size_bytes: size.parse::<u64>().ok()?.checked_mul(1024)?,
            used_bytes: used.parse::<u64>().ok()?.checked_mul(1024)?,
            zram: base_name(name).starts_with("zram"),
            ..SwapArea::default()
        };
        if area.zram {
            // The data held, its compressed size, and the memory in use.
            let stat = root.dir("/sys/block").dir(base_name(name)).label("mm_stat");
            let field = |index| stat.split_whitespace().nth(index)?.parse().ok();
            (area.stored_bytes, area.resident_bytes) = (field(0), field(2));
        }
        Some(area)
    };
    text.lines().skip(1).map(|line| area(line).ok_or_else(|| garbled(SWAPS))).collect()
}
