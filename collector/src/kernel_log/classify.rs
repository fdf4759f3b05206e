//! Works out what a line of the log means, and which device it is about.

use nodewell_proto::KernelEventKind::{self, *};

use super::patterns::{GROUPS, Meaning};
use super::{glob, xid};

/// A machine check that is found this early was left in the CPU's banks by the previous boot.
const EARLY_BOOT_SECONDS: u64 = 10;
/// Devices that programs create at will, or whose medium is not a part of the host.
const NOT_HARDWARE: [&str; 10] =
    ["loop", "nbd", "ram", "zram", "sr", "fd", "rbd", "ublkb", "nullb", "mtdblock"];

#[derive(Debug, PartialEq)]
pub(super) struct Finding {
    pub change: Change,
    pub device: String,
    pub code: u32,
    pub pid: Option<u32>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Change {
    Add(KernelEventKind),
    AddUnlessAnnounced(KernelEventKind),
    End(&'static [KernelEventKind]),
}

/// `seconds` is the line's time since boot.
pub(super) fn classify(text: &str, seconds: u64) -> Option<Finding> {
    let (mut meaning, device, rest) = look_up(text)?;
    // These lines begin with a process's name, and end with a file's.
    if text.contains("]: segfault at ") || text.contains(" invoked oom-killer: ") {
        return None;
    }
    let (mut code, mut pid) = (0, None);
    match meaning {
        Meaning::Xid => ((code, meaning), pid) = (xid::xid(rest), xid::pid(rest)),
        Meaning::Sxid => (code, meaning) = xid::sxid(rest),
        _ => {}
    }
    let change = match meaning {
        Meaning::Is(kind) => Change::Add(kind),
        Meaning::Detail(kind) => Change::AddUnlessAnnounced(kind),
        Meaning::Ends(kinds) => Change::End(kinds),
        Meaning::MachineCheck { polled } => Change::Add(machine_check(rest, polled, seconds)),
        Meaning::Harmless | Meaning::Xid | Meaning::Sxid => return None,
    };
    let is_ata = text.starts_with("ata") && device.starts_with(|char: char| char.is_ascii_digit());
    let device = if is_ata { format!("ata{}", device.split('.').next()?) } else { name(device) };
    let stem = device.split(|char: char| char.is_ascii_digit()).next()?;
    (!NOT_HARDWARE.contains(&stem)).then_some(Finding { change, device, code, pid })
}

/// The row's meaning, the device, and what the line says after the pattern.
fn look_up(text: &str) -> Option<(Meaning, &str, &str)> {
    GROUPS.iter().find_map(|(start, rows)| {
        let group = glob::strip(start, text)?;
        rows.iter().find_map(|(pattern, meaning)| {
            let row = glob::strip(pattern, group.rest)?;
            Some((*meaning, if row.word.is_empty() { group.word } else { row.word }, row.rest))
        })
    })
}

fn machine_check(status: &str, polled: bool, seconds: u64) -> KernelEventKind {
    const UNCORRECTED: u64 = 1 << 61;
    match u64::from_str_radix(status, 16) {
        _ if polled && seconds < EARLY_BOOT_SECONDS => HardwareBeforeBoot,
        Ok(status) if status & UNCORRECTED != 0 => HardwareUncorrected,
        _ => HardwareCorrected,
    }
}

/// The name that sysfs has for what the log calls `word`.
fn name(word: &str) -> String {
    let word = word.trim_end_matches(':');
    if let Some(controller) = word.strip_prefix("MC") {
        return format!("mc{controller}");
    }
    // A journal has the name of its device and the number of its inode: `sda1-8`, `dm-0-8`.
    if let Some(device) = word.strip_suffix("-8").filter(|device| *device != "dm") {
        return device.to_owned();
    }
    let is_address = word.bytes().all(|byte| byte.is_ascii_hexdigit() || b":.".contains(&byte));
    match (word.matches(':').count(), word.contains('.')) {
        (1, true) if is_address => format!("0000:{word}"),
        (2, false) if is_address => format!("{}.0", word.to_ascii_lowercase()),
        _ => word.to_owned(),
    }
}
