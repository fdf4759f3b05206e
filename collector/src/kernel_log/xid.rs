//! What is to be done about each of NVIDIA's Xids and SXids, by NVIDIA's catalogue.

use nodewell_proto::KernelEventKind::{self, *};

use super::glob;
use super::patterns::Meaning::{self, Detail, Ends, Harmless, Is};

/// `79, pid=4242, name=python3, GPU has fallen off the bus.`
pub(super) fn xid(text: &str) -> (u32, Meaning) {
    let code = code(text);
    // The process's name comes before the driver's words, so the last of two words is the driver's.
    let is_fatal = || text.rfind(" Fatal ") > text.rfind(" Nonfatal ");
    let meaning = match code {
        _ if follows_another(text) => Harmless,
        0 | 93 | 106 | 107 | 162 | 174 => Harmless,
        // Exceptions of a channel or an engine, which kill the program that raised them.
        8 | 11 | 13 | 25 | 31 | 32 | 39..=41 | 43 | 45 | 60 | 68..=72 | 75..=77 | 80 => {
            Is(GpuApplication)
        }
        82..=86 | 88 | 89 | 96..=105 | 126..=135 | 137 | 139 => Is(GpuApplication),
        // Memory errors that were corrected, contained or retired, and firmware that misbehaves.
        54 | 63 | 78 | 92 | 94 | 142 | 157 | 159..=161 | 165 | 168 => Is(GpuWatch),
        // NVIDIA asks for a reset, yet a kernel that never yields is enough to raise this Xid.
        109 => Is(GpuWatch),
        74 if text.contains("fatal error") && !text.contains("non-fatal") => Is(GpuReset),
        74 => Is(GpuWatch),
        144..=150 if is_fatal() => Is(GpuReset),
        46 | 48 | 62 | 95 | 110 | 119 | 120 | 136 | 140 | 143 | 155 | 156 | 158 => Is(GpuReset),
        167 | 169 | 171..=173 => Is(GpuReset),
        79 | 151 => Is(GpuReboot),
        64 => Is(GpuReplace),
        154 => recovery_action(text),
        _ => Is(GpuNonfatal),
    };
    (code, meaning)
}

/// `20034, Fatal, Link 48 LTSSM Fault Up`. Lines of details follow with the same number.
pub(super) fn sxid(text: &str) -> (u32, Meaning) {
    let says = |words| glob::strip(words, text).is_some();
    let meaning = match code(text) {
        _ if says("%, Fatal,") => Is(NvswitchFatal),
        _ if says("%, Severity 1 ") => Detail(NvswitchFatal),
        // This SXid is raised whenever a GPU's links are reset.
        22013 => Harmless,
        _ if says("%, Non-fatal,") => Is(NvswitchNonfatal),
        _ => Harmless,
    };
    (code(text), meaning)
}

pub(super) fn pid(text: &str) -> Option<u32> {
    glob::strip("%, pid=@,", text)?.word.parse().ok()
}

fn code(text: &str) -> u32 {
    text.split(',').next().and_then(|code| code.parse().ok()).unwrap_or(0)
}

fn follows_another(text: &str) -> bool {
    text.trim_end_matches(|char: char| char.is_ascii_digit()).ends_with(" caused by previous Xid ")
}

/// `GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)`
fn recovery_action(text: &str) -> Meaning {
    const MENDED: &[KernelEventKind] = &[GpuReset, GpuReboot];
    let action = text.rsplit_once(" to 0x").and_then(|(_, rest)| rest.split(' ').next());
    match action {
        Some("0") => Ends(MENDED),
        Some("2") => Is(GpuReboot),
        _ => Is(GpuReset),
    }
}
