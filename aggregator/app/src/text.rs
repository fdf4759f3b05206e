//! Times and untrusted text, as both a terminal and a page show them.

use jiff::Timestamp;

/// Strips control characters and bidirectional overrides from untrusted text.
pub fn printable(text: &str) -> String {
    text.chars().filter(|&c| is_printable(c)).collect()
}

/// As [`printable`], for text whose lines and tabs matter.
pub fn printable_lines(text: &str) -> String {
    text.chars().filter(|&c| is_printable(c) || matches!(c, '\n' | '\t')).collect()
}

pub fn is_printable(c: char) -> bool {
    let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    !c.is_control() && !reorders_text
}

/// How long ago, in its largest unit: "3m ago".
pub fn ago(time: Timestamp) -> String {
    match Timestamp::now().duration_since(time).as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s ago"),
        seconds @ ..3600 => format!("{}m ago", seconds / 60),
        seconds @ ..172_800 => format!("{}h ago", seconds / 3600),
        seconds => format!("{}d ago", seconds / 86_400),
    }
}

/// How long something took, in its two largest units: "3m 07s".
pub fn elapsed(start: Timestamp, end: Timestamp) -> String {
    let took = end.duration_since(start).max(jiff::SignedDuration::ZERO);
    match took.as_secs() {
        ..10 => format!("{:.1}s", took.as_secs_f64()),
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}
