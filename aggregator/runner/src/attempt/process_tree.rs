//! What a shell run uses, from the processes that belong to it.

use std::collections::HashMap;

use procfs::process::{Process, Stat};

use super::Counters;

pub async fn measure(session_pid: u32) -> Counters {
    let measuring = tokio::task::spawn_blocking(move || add_up(session_pid.cast_signed()));
    measuring.await.ok().flatten().unwrap_or_default()
}

/// The kernel adds a process's time and I/O to its parent's when that waits for it, so the living
/// processes together account for the ended ones too.
fn add_up(session_pid: i32) -> Option<Counters> {
    let members = members(&Process::new(session_pid).ok()?)?;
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

/// The session adopts its orphans, so even a daemon stays among its descendants.
fn members(session: &Process) -> Option<Vec<Stat>> {
    let mut members = vec![session.stat().ok()?];
    let mut children: HashMap<i32, Vec<Stat>> = HashMap::new();
    for stat in procfs::process::all_processes().ok()?.filter_map(|it| it.ok()?.stat().ok()) {
        children.entry(stat.ppid).or_default().push(stat);
    }
    let mut next = 0;
    while let Some(parent) = members.get(next).map(|it| it.pid) {
        members.extend(children.remove(&parent).unwrap_or_default());
        next += 1;
    }
    Some(members)
}
