//! Tells a transfer that hangs from one that is only slow.
//!
//! Git prints no progress in some long phases, and a remote helper may print none at all. So this
//! goes by what the kernel counts of git and of all that it started.

use std::time::Duration;

use procfs::process::{Process, all_processes};

pub const MAX_STALL: Duration = Duration::from_secs(50);
const SAMPLES: u32 = 5;
/// A process counts as busy if it uses at least 1/20 of a core, since waiting on a socket takes a
/// little CPU too.
const BUSY_FACTOR: u64 = 20;

#[derive(Clone, Copy, Default)]
struct Activity {
    /// Bytes written anywhere, which includes all that is downloaded, plus bytes read from a disk.
    bytes: u64,
    cpu_milliseconds: u64,
}

/// Returns once the process group has moved no byte and done no work for `limit`.
pub async fn until_stalled(group: i32, limit: Duration) {
    let (pause, mut last, mut idle_samples) = (limit / SAMPLES, None::<Activity>, 0);
    while idle_samples < SAMPLES {
        tokio::time::sleep(pause).await;
        let now = tokio::task::spawn_blocking(move || measure(group)).await.ok().flatten();
        let is_idle = now.zip(last).is_some_and(|(now, last)| {
            let worked = now.cpu_milliseconds.abs_diff(last.cpu_milliseconds);
            now.bytes == last.bytes && Duration::from_millis(worked * BUSY_FACTOR) < pause
        });
        (last, idle_samples) = (now, if is_idle { idle_samples + 1 } else { 0 });
    }
}

/// `None` where the kernel does not tell.
fn measure(group: i32) -> Option<Activity> {
    Process::new(group).ok()?.io().ok()?;
    let mut all = Activity::default();
    for process in all_processes().ok()?.flatten() {
        if let Some(stat) = process.stat().ok().filter(|stat| stat.pgrp == group) {
            all.cpu_milliseconds += (stat.utime + stat.stime) * 1000 / procfs::ticks_per_second();
            all.bytes += process.io().map_or(0, |io| io.wchar + io.read_bytes);
        }
    }
    Some(all)
}

#[cfg(test)]
mod tests {
    use std::process::Stdio;

    use tokio::io::AsyncWriteExt;

    use super::*;

    #[tokio::test]
    async fn a_trickle_is_progress_and_silence_is_not() {
        let mut cat = tokio::process::Command::new("cat");
        cat.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).kill_on_drop(true);
        let mut cat = cat.spawn().unwrap();
        let (group, limit) = (cat.id().unwrap().cast_signed(), Duration::from_secs(1));
        let input = cat.stdin.as_mut().unwrap();
        let trickle = async {
            for _ in 0..20 {
                input.write_all(b"x").await.unwrap();
                tokio::time::sleep(limit / 10).await;
            }
        };
        tokio::select! {
            () = trickle => {}
            () = until_stalled(group, limit) => panic!("a trickle counted as a stall"),
        }
        tokio::time::timeout(60 * limit, until_stalled(group, limit)).await.unwrap();
    }
}
