//! The resource use of a run on the shell executor, summed over its processes.

use procfs::process::{Process, Stat};

use crate::executor::shell::descendants;
use crate::spec::Counters;

pub async fn measure(session_pid: u32) -> Counters {
    let measuring = tokio::task::spawn_blocking(move || add_up(session_pid.cast_signed()));
    measuring.await.ok().flatten().unwrap_or_default()
}

/// The kernel adds a process's time and I/O to its parent's when that waits for it, so the living
/// processes together account for the ended ones too.
fn add_up(session_pid: i32) -> Option<Counters> {
    let mut members = vec![Process::new(session_pid).ok()?.stat().ok()?];
    // The session adopts its orphans, so even a daemon stays among its descendants.
    members.extend(descendants(session_pid).ok()?);
    let sum = |number: fn(&Stat) -> u64| members.iter().map(number).sum::<u64>();
    let ticks = sum(|it| it.utime + it.stime + (it.cutime + it.cstime).unsigned_abs());
    let io: Vec<_> = members.iter().filter_map(|it| Process::new(it.pid).ok()?.io().ok()).collect();
    Some(Counters {
        cpu_microseconds: Some(ticks * 1_000_000 / procfs::ticks_per_second()),
        memory_bytes: Some(sum(|it| it.rss) * procfs::page_size()),
        processes: Some(members.len() as u64),
        read_bytes: io.iter().map(|it| it.read_bytes).reduce(u64::saturating_add),
        written_bytes: io.iter().map(|it| it.write_bytes).reduce(u64::saturating_add),
        ..Counters::default()
    })
}
