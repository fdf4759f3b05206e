//! The kinds of value in a policy or a profile, each read as a person would write it.

use std::fmt;
use std::str::FromStr;

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer};

use crate::words;

/// The value from which a check alarms, or `"off"`. It is at most `MAX`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit<const MAX: u64 = { u64::MAX }>(pub Option<f64>);

pub type Percent = Limit<100>;

/// A number of bytes, such as `"64GiB"`, `"64 GB"` or `"64G"`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Size(pub u64);

/// A number of seconds, such as `"90s"` or `"7d"`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span(pub u64);

/// A link's speed in Mb/s, such as `"10G"` or `"100 Mb/s"`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Speed(pub u64);

impl<const MAX: u64> FromStr for Limit<MAX> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("off") {
            return Ok(Self(None));
        }
        let number = text.trim_end_matches('%').trim().parse::<f64>().ok();
        let range =
            if MAX == u64::MAX { "from 0 up".to_owned() } else { format!("from 0 to {MAX}") };
        match number.filter(|number| (0.0..=MAX as f64).contains(number)) {
            Some(number) => Ok(Self(Some(number))),
            None => Err(format!("`{text}` is not a limit; write a number {range}, or \"off\"")),
        }
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let error =
            |_| format!("`{text}` is not a size; write it as \"64GiB\", \"64 GB\" or \"64G\"");
        let size = text.parse::<bytesize::ByteSize>().map_err(error)?.as_u64();
        // Nobody means 64 bytes of memory.
        if (1..1024).contains(&size) && !text.ends_with(char::is_alphabetic) {
            return Err(format!("`{text}` needs a unit, as in \"{text}GiB\""));
        }
        Ok(Self(size))
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const TEN_YEARS: u64 = 3653 * 86_400;
        let seconds = humantime::parse_duration(text).ok().map(|duration| duration.as_secs());
        seconds.filter(|seconds| (1..=TEN_YEARS).contains(seconds)).map(Self).ok_or_else(|| {
            format!(
                "`{text}` is not a time from 1 second to 10 years; write it \
                as \"90s\", \"4h\" or \"7d\""
            )
        })
    }
}

impl FromStr for Speed {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.to_lowercase();
        let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
        let scale = match unit.split_at_checked(1) {
            Some((prefix @ ("g" | "m"), "" | "b" | "be" | "bps" | "b/s" | "bit" | "bit/s")) => {
                Some(if prefix == "g" { 1000.0 } else { 1.0 })
            }
            _ => None,
        };
        let mbps =
            number.trim().parse::<f64>().ok().zip(scale).map(|(number, scale)| number * scale);
        mbps.filter(|mbps| *mbps >= 1.0).map(|mbps| Self(mbps as u64)).ok_or_else(|| {
            format!("`{text}` is not a link speed; write it as \"10G\" or \"100 Mb/s\"")
        })
    }
}

impl<const MAX: u64> fmt::Display for Limit<MAX> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            Some(number) => number.fmt(formatter),
            None => formatter.write_str("off"),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let is_decimal = self.0.is_multiple_of(1_000_000);
        formatter.write_str(&if is_decimal {
            words::decimal_size(self.0)
        } else {
            words::binary_size(self.0)
        })
    }
}

impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&words::span(self.0))
    }
}

impl fmt::Display for Speed {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&words::link_speed(self.0))
    }
}

/// Reads a string or a bare number through the type's `FromStr`.
struct Written<T>(std::marker::PhantomData<T>);

impl<T: FromStr<Err = String>> Visitor<'_> for Written<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a number or a quoted value")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.trim().parse().map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

macro_rules! deserialize_as_written {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<'de, $($generics)*> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(Written(std::marker::PhantomData))
            }
        }
    )*};
}

deserialize_as_written!([const MAX: u64] Limit<MAX>, [] Size, [] Span, [] Speed);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_speeds_are_read_as_people_write_them() {
        let size = |text: &str| text.parse::<Size>().map(|size| size.0);
        assert_eq!(size("64GiB"), Ok(64 << 30));
        assert_eq!([size("64 GB"), size("64G"), size("64gb")], [const { Ok(64_000_000_000) }; 3]);
        assert_eq!(size("64"), Err("`64` needs a unit, as in \"64GiB\"".to_owned()));
        assert!(size("lots").is_err());
        let speed = |text: &str| text.parse::<Speed>().ok().map(|speed| speed.0);
        assert_eq!(
            ["2.5G", "25 Gb/s", "100Mbit", "10"].map(speed),
            [Some(2500), Some(25_000), Some(100), None]
        );
    }

    #[test]
    fn a_limit_is_in_its_range_or_off() {
        assert_eq!("90%".parse(), Ok(Limit::<100>(Some(90.0))));
        assert_eq!("off".parse(), Ok(Limit::<100>(None)));
        for wrong in ["101", "-1", "NaN"] {
            assert!(wrong.parse::<Percent>().is_err(), "{wrong}");
        }
    }
}
