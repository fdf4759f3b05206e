//! The kinds of value that settings take. A flag and its key in the config file share a parser.

use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;
use nodewell_base::units::{self, YEAR};
use reqwest::Url;

pub trait Value: Clone {
    fn parse(text: &str) -> Result<Self, String>;

    /// A relative path in a config file starts at that file's folder.
    fn relative_to(self, _folder: &Path) -> Self {
        self
    }
}

#[derive(Clone, Copy)]
pub struct Retries(pub u32);

/// A size that, unlike the others, may be zero.
#[derive(Clone, Copy)]
pub struct DiskFloor(pub ByteSize);

/// A scheme, a host and perhaps a port, with no slash at the end.
#[derive(Clone)]
pub struct Origin(pub String);

impl Value for String {
    fn parse(text: &str) -> Result<Self, String> {
        Ok(text.to_owned())
    }
}

impl Value for PathBuf {
    fn parse(text: &str) -> Result<Self, String> {
        if text.is_empty() { Err("the path is empty".to_owned()) } else { Ok(text.into()) }
    }

    fn relative_to(self, folder: &Path) -> Self {
        folder.join(self)
    }
}

impl Value for bool {
    fn parse(text: &str) -> Result<Self, String> {
        text.parse().map_err(|_| format!("{text:?} is not true or false"))
    }
}

impl Value for SocketAddr {
    fn parse(text: &str) -> Result<Self, String> {
        text.parse().map_err(|_| {
            format!("{text:?} is not an IP address and a port, such as 127.0.0.1:7700")
        })
    }
}

impl Value for NonZeroU16 {
    fn parse(text: &str) -> Result<Self, String> {
        text.parse().map_err(|_| format!("{text:?} is not a whole number from 1 to {}", u16::MAX))
    }
}

impl Value for Duration {
    fn parse(text: &str) -> Result<Self, String> {
        units::duration(text, Duration::from_millis(1)..=100 * YEAR).map_err(|it| it.to_string())
    }
}

impl Value for ByteSize {
    fn parse(text: &str) -> Result<Self, String> {
        units::size(text)
    }
}

impl Value for Retries {
    fn parse(text: &str) -> Result<Self, String> {
        let retries = text.parse().ok().filter(|retries| *retries <= 100);
        retries.map(Self).ok_or_else(|| format!("{text:?} is not a whole number from 0 to 100"))
    }
}

impl Value for DiskFloor {
    fn parse(text: &str) -> Result<Self, String> {
        let zero = text.trim().parse().ok().filter(|size| *size == ByteSize(0));
        zero.map_or_else(|| units::size(text), Ok).map(Self)
    }
}

impl Value for Origin {
    /// The error does not quote the text, since a URL may hold a password.
    fn parse(text: &str) -> Result<Self, String> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(|url| (url.origin().ascii_serialization(), url))
            .filter(|(origin, url)| url.as_str().strip_suffix('/') == Some(origin))
            .map(|(origin, _)| Self(origin))
            .ok_or(
                "expected a scheme and a host with no path, such as https://ci.example.com".into(),
            )
    }
}

pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}
