//! The end of the kernel's log at a panic, which the firmware keeps across the reboot.

use std::time::UNIX_EPOCH;

use nodewell_proto::Crash;

use crate::Root;
use crate::unread::{Read, ReadExt};

const MOUNT: &str = "/sys/fs/pstore";
/// systemd moves the records here at boot, into a folder or two for each crash.
const ARCHIVE: &str = "/var/lib/systemd/pstore";
const ARCHIVE_DEPTH: u32 = 2;
const MAX_RECORD_BYTES: u64 = 1 << 20;
const MAX_CRASHES: usize = 8;
const MAX_LINES: usize = 3;
const MAX_LINE_CHARS: usize = 200;
const CAUSES: [&str; 6] = [
    "mce: [Hardware Error]: CPU",
    "BUG: ",
    "kernel BUG",
    "Oops: ",
    "watchdog: ",
    "Kernel panic - ",
];

/// None if nothing on this host would keep a crash.
pub(super) fn crashes(root: &Root) -> Read<Option<Vec<Crash>>> {
    let mut crashes = Vec::new();
    search(root, MOUNT, 0, &mut crashes)?;
    search(root, ARCHIVE, ARCHIVE_DEPTH, &mut crashes)?;
    crashes.sort_by_key(|crash| crash.at_unix);
    // systemd can be configured to leave the originals, so a crash may be found twice.
    crashes.dedup();
    crashes.drain(..crashes.len().saturating_sub(MAX_CRASHES));
    let backend = root.dir("/sys/module/pstore/parameters").label("backend");
    Ok((!crashes.is_empty() || !["", "(null)"].contains(&&*backend)).then_some(crashes))
}

fn search(root: &Root, directory: &str, depth: u32, crashes: &mut Vec<Crash>) -> Read<()> {
    let names = root.list(directory).optional()?.unwrap_or_default();
    for name in names {
        let path = format!("{directory}/{name}");
        if name.starts_with("dmesg-") {
            let Some(bytes) = root.head(&path, MAX_RECORD_BYTES).optional()? else { continue };
            let at = root.modified(&path)?.duration_since(UNIX_EPOCH).unwrap_or_default();
            let crash = |last_words| Crash { at_unix: at.as_secs() as i64, last_words };
            crashes.extend(last_words(&String::from_utf8_lossy(&bytes)).map(crash));
        } else if depth > 0 {
            search(root, &path, depth - 1, crashes)?;
        }
    }
    Ok(())
}

/// A record begins `Panic#1 Part1`, and part 1 is the end of the log: `<0>[   36.42] Kernel panic`.
fn last_words(record: &str) -> Option<Vec<String>> {
    let (title, log) = record.split_once('\n')?;
    if !(title.starts_with("Panic#") && title.ends_with(" Part1")) {
        return None;
    }
    let text = |line: &str| {
        let (priority, rest) = line.strip_prefix('<')?.split_once('>')?;
        let text = rest.split_once("] ").filter(|_| rest.starts_with('[')).map_or(rest, |it| it.1);
        let is_cause =
            priority.parse::<u8>().ok()? < 8 && CAUSES.iter().any(|it| text.starts_with(it));
        is_cause
            .then(|| text.chars().filter(|char| !char.is_control()).take(MAX_LINE_CHARS).collect())
    };
    let mut lines: Vec<_> = log.lines().rev().filter_map(text).take(MAX_LINES).collect();
    lines.reverse();
    Some(lines)
}
