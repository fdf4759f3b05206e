//! Numbers as a person would write them.

use bytesize::ByteSize;

/// Such as `1 sector` or `3 sectors`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// In powers of 1024, as memory is sold and as `df` counts.
pub fn binary_size(bytes: u64) -> String {
    short(&ByteSize(bytes).display().iec())
}

/// In powers of 1000, as disks are sold.
pub fn decimal_size(bytes: u64) -> String {
    short(&ByteSize(bytes).display().si())
}

/// A tenth is shown only below 100, and only if it is not zero.
fn short(size: &bytesize::Display) -> String {
    let exact = size.to_string();
    if exact.find('.') > Some(2) { format!("{size:.0}") } else { exact.replace(".0 ", " ") }
}

/// In the one unit that suits it, such as `40 days`.
pub fn span(seconds: u64) -> String {
    const DAY: u64 = 86_400;
    let rounded = |unit: u64| seconds.saturating_add(unit / 2) / unit;
    match seconds {
        0..120 => count(seconds, "second"),
        3600 => count(1, "hour"),
        120..7200 => count(rounded(60), "minute"),
        _ if seconds < 2 * DAY => count(rounded(3600), "hour"),
        _ if seconds < 730 * DAY => count(rounded(DAY), "day"),
        _ => count(rounded(365 * DAY), "year"),
    }
}

pub fn link_speed(mbps: u64) -> String {
    if mbps >= 1000 { format!("{} Gb/s", mbps as f64 / 1000.0) } else { format!("{mbps} Mb/s") }
}

pub(crate) fn tenths(number: f64) -> f64 {
    (number * 10.0).round() / 10.0
}

pub(crate) fn percent(part: u64, whole: u64) -> f64 {
    tenths(100.0 * part as f64 / whole.max(1) as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_short() {
        assert_eq!(binary_size(3 << 29), "1.5 GiB");
        assert_eq!(decimal_size(960_197_124_096), "960 GB");
        assert_eq!(
            [45, 3600, 86_400, 3_456_000].map(span),
            ["45 seconds", "1 hour", "24 hours", "40 days"]
        );
        assert_eq!([100, 2500].map(link_speed), ["100 Mb/s", "2.5 Gb/s"]);
    }
}
