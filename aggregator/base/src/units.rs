//! Durations, sizes and CPU counts as people write them.

use std::ops::RangeInclusive;
use std::time::Duration;

use bytesize::ByteSize;

/// The length of `1y`: 365.25 days.
pub const YEAR: Duration = Duration::from_hours(365 * 24 + 6);
const MAX_TIMEOUT: Duration = Duration::from_hours(7 * 24);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{text:?} is not a time from {} to {}; write it with its unit, such as 90s, 10m or 2h",
    show_bound(*.range.start()),
    show_bound(*.range.end())
)]
pub struct NotADuration {
    text: String,
    range: RangeInclusive<Duration>,
}

/// A unit is required.
pub fn duration(text: &str, range: RangeInclusive<Duration>) -> Result<Duration, NotADuration> {
    let duration = humantime::parse_duration(text.trim()).ok();
    duration
        .filter(|it| range.contains(it))
        .ok_or_else(|| NotADuration { text: text.into(), range })
}

/// A bare number is minutes.
pub fn timeout(text: &str) -> Result<Duration, String> {
    let range = Duration::from_secs(1)..=MAX_TIMEOUT;
    let duration = match text.trim().parse::<f64>() {
        Ok(minutes) => Duration::try_from_secs_f64(minutes * 60.0).ok(),
        Err(_) => duration(text, range.clone()).ok(),
    };
    duration.filter(|duration| range.contains(duration)).ok_or_else(|| {
        format!("{text:?} is not a time from 1s to 7d; write minutes (30), or `90s` or `2h`")
    })
}

/// A unit is required, since `memory: 4` is never meant as four bytes.
pub fn size(text: &str) -> Result<ByteSize, String> {
    let size = text.trim().parse::<ByteSize>().ok().filter(|size| size.as_u64() > 0);
    size.filter(|_| text.trim().ends_with(char::is_alphabetic))
        .ok_or_else(|| format!("{text:?} is not a size; write it as `512MiB` or `4GiB`"))
}

/// Thousandths of a core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Millicores(pub u32);

pub fn cpu(text: &str) -> Result<Millicores, String> {
    let thousandths = match text.trim().strip_suffix('m') {
        Some(number) => number.parse::<f64>(),
        None => text.trim().parse::<f64>().map(|cores| cores * 1000.0),
    };
    let thousandths = thousandths.ok().filter(|number| (10.0..=4_096_000.0).contains(number));
    thousandths.map(|number| Millicores(number.round() as u32)).ok_or_else(|| {
        format!("{text:?} is not a CPU count from 0.01 to 4096; write it as `2`, `0.5` or `500m`")
    })
}

/// Shows a duration to a tenth of a second under a minute, and to a second above.
pub fn show_duration(duration: Duration) -> String {
    match duration.as_secs() {
        ..60 => format!("{}s", (duration.as_secs_f64() * 10.0).round() / 10.0),
        seconds => humantime::format_duration(Duration::from_secs(seconds)).to_string(),
    }
}

/// Shows a year or more in whole years, since a limit may have some days to spare.
fn show_bound(bound: Duration) -> String {
    match bound.as_secs() / YEAR.as_secs() {
        0 => humantime::format_duration(bound).to_string(),
        years => format!("{years}y"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_gives_its_value() {
        assert_eq!(timeout("1.5"), Ok(Duration::from_secs(90)));
        assert_eq!(timeout("1h 30m"), Ok(Duration::from_secs(5400)));
        assert_eq!(size("4Gi"), Ok(ByteSize::gib(4)));
        assert_eq!(size("64 GB"), Ok(ByteSize::gb(64)));
        assert_eq!(cpu("0.5"), cpu("500m"));
    }

    #[test]
    fn what_cannot_be_meant_is_refused() {
        for text in ["0", "-1", "NaN", "1e30", "8d", ""] {
            assert!(timeout(text).is_err(), "{text}");
        }
        let refusal = duration("10", Duration::from_millis(100)..=YEAR * 10).unwrap_err();
        assert!(refusal.to_string().starts_with("\"10\" is not a time from 100ms to 10y;"));
        assert!(size("4").is_err());
        assert!(cpu("inf").is_err());
    }
}
