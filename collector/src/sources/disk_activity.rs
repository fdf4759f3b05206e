//! Which disk is the busiest, which tells whether I/O pressure is the disks' doing.

use std::time::{Duration, Instant};

use crate::Root;
use crate::root::clean;

/// On a running host the first measurement lasts this long, since a disk works in bursts.
const FIRST_LOOK: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(super) struct DiskActivity {
    last: Option<(Instant, Vec<Counters>)>,
}

struct Counters {
    name: String,
    in_flight: u64,
    busy_milliseconds: u64,
}

impl DiskActivity {
    /// The busiest disk's name, and the share of the time since the last call in which it had work.
    pub fn busiest(&mut self, root: &Root) -> Option<(String, u32)> {
        if self.last.is_none() && root.has_kernel_proc() {
            self.last = Some((Instant::now(), read(root)));
            std::thread::sleep(FIRST_LOOK);
        }
        let earlier = self.last.take();
        let (now, disks) = self.last.insert((Instant::now(), read(root)));
        let percent = |disk: &Counters| {
            let grown = earlier.as_ref().and_then(|(then, disks)| {
                let before = disks.iter().find(|before| before.name == disk.name)?;
                let busy = disk.busy_milliseconds.checked_sub(before.busy_milliseconds)?;
                Some(100 * u128::from(busy) / (*now - *then).as_millis().max(1))
            });
            match grown {
                // A request that hangs may add no time until it ends.
                None | Some(0) if disk.in_flight > 0 => 100,
                grown => grown.unwrap_or(0).min(100) as u32,
            }
        };
        // A disk is listed before its partitions, and wins a tie.
        let busiest = disks.iter().rev().max_by_key(|disk| percent(disk))?;
        Some((busiest.name.clone(), percent(busiest)))
    }
}

/// `8 0 sda`, then counters, of which the ninth is the requests in flight and the tenth the time.
fn read(root: &Root) -> Vec<Counters> {
    let counters = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        let number = |index: usize| words.get(index)?.parse().ok();
        Some(Counters {
            name: clean(words.get(2)?),
            in_flight: number(11)?,
            busy_milliseconds: number(12)?,
        })
    };
    root.text("/proc/diskstats").unwrap_or_default().lines().filter_map(counters).collect()
}
