//! The kinds of value that several settings take.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::Url;

pub fn time(text: &str) -> Result<Duration, String> {
    let longest = Duration::from_secs(100 * 365 * 86_400);
    let time =
        humantime::parse_duration(text).ok().filter(|time| !time.is_zero() && *time < longest);
    time.ok_or_else(|| {
        "expected a time above zero with its unit, such as 15s, 10m or 2h".to_owned()
    })
}

/// The value of `--public-url`, with no slash at its end.
pub fn public_url(text: &str) -> Result<String, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.map(|url| (url.origin().ascii_serialization(), url))
        .filter(|(origin, url)| url.as_str().strip_suffix('/') == Some(origin))
        .map(|(origin, _)| origin)
        .ok_or("expected a scheme and a host with no path, such as https://ci.example.com")
}

pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}
