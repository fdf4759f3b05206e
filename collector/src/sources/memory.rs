//! Memory, swap, and the kernel's paging counters.

use nix::unistd::{SysconfVar, sysconf};
use nodewell_proto::{Obstacle, Paging, Ram, Swap, SwapArea};

use super::number_after;
use crate::Root;
use crate::probe::{Pace, Probe};
use crate::root::{base_name, clean};
use crate::unread::{Read, ReadExt, garbled, unread};

const MEMINFO: &str = "/proc/meminfo";
const VMSTAT: &str = "/proc/vmstat";
const SWAPS: &str = "/proc/swaps";
const ZFS_CACHE: &str = "/proc/spl/kstat/zfs/arcstats";

pub(super) fn probes() -> Vec<Probe> {
    vec![
        Probe::new("ram", Pace::Live, Ram::default(), |root| {
            ram(root).unwrap_or_else(|why| Ram { unread: Some(why), ..Ram::default() })
        }),
        Probe::new("paging", Pace::Steady, Paging::default(), |root| {
            paging(root).unwrap_or_else(|why| Paging { unread: Some(why), ..Paging::default() })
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
    let bytes = |key: &str| {
        let line = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
        line.trim().strip_suffix(" kB")?.parse::<u64>().ok()?.checked_mul(1024)
    };
    let total = bytes("MemTotal").filter(|total| *total > 0).ok_or_else(|| garbled(MEMINFO))?;
    let available = bytes("MemAvailable").filter(|available| *available <= total);
    let swap_total = bytes("SwapTotal");
    let lacking = || unread(Obstacle::Garbled, format!("{MEMINFO} has no usable MemAvailable"));
    Ok(Ram {
        total_bytes: Some(total),
        available_bytes: available,
        swap_total_bytes: swap_total,
        swap_used_bytes: swap_total.and_then(|total| total.checked_sub(bytes("SwapFree")?)),
        corrupted_bytes: bytes("HardwareCorrupted"),
        // It costs a file, and matters only once memory looks short.
        zfs_reclaimable_bytes: available
            .filter(|available| *available < total / 4)
            .and_then(|_| zfs_reclaimable(root)),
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

fn paging(root: &Root) -> Read<Paging> {
    let text = root.text(VMSTAT)?;
    let (swapped_in, oom_kills) = (number_after(&text, "pswpin"), number_after(&text, "oom_kill"));
    if swapped_in.is_none() && oom_kills.is_none() {
        return Err(garbled(VMSTAT));
    }
    let page_bytes = sysconf(SysconfVar::PAGE_SIZE).ok().flatten().unwrap_or(4096).unsigned_abs();
    Ok(Paging {
        swapped_in_bytes: swapped_in.map(|pages| pages.saturating_mul(page_bytes)),
        oom_kills,
        limit_ooms: if oom_kills == Some(0) { Some(0) } else { limit_ooms(root) },
        reclaim_stalls: reclaim_stalls(&text),
        unread: None,
    })
}

/// `allocstall_normal 12`: a line for each zone, or before Linux 4.8 one for all.
fn reclaim_stalls(vmstat: &str) -> Option<u64> {
    let count = |line: &str| line.strip_prefix("allocstall")?.split_once(' ')?.1.parse().ok();
    vmstat.lines().filter_map(count).reduce(u64::saturating_add)
}

/// The counts of `memory.events` include those of all groups below, so the top ones suffice.
fn limit_ooms(root: &Root) -> Option<u64> {
    let groups = root.dir("/sys/fs/cgroup");
    let count = |name: &String| number_after(&groups.dir(name).text("memory.events").ok()?, "oom");
    groups.list().ok()?.iter().filter_map(count).reduce(u64::saturating_add)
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
