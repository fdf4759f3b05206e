//! Which proxy leads to an API server, by kubectl's rules.

use std::net::IpAddr;

use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;

use super::Error;

/// The kubeconfig's `proxy-url` always applies.
/// `HTTPS_PROXY` does not apply to `NO_PROXY` or loopback.
pub fn choose(
    server: &Uri,
    named: Option<String>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Uri>, Error> {
    if let Some(url) = named.filter(|url| !url.is_empty()) {
        return parse("`proxy-url`", &url).map(Some);
    }
    let either = |name: &str| {
        [name, &name.to_lowercase()].into_iter().filter_map(&variable).find(|it| !it.is_empty())
    };
    let is_direct =
        is_loopback(server) || is_exempt(server, &either("NO_PROXY").unwrap_or_default());
    either("HTTPS_PROXY").filter(|_| !is_direct).map(|url| parse("$HTTPS_PROXY", &url)).transpose()
}

fn is_loopback(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// Uses reqwest's matcher, and adds what that lacks: ports, and a `*` that covers IP addresses too.
fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let port = format!(":{}", server.port_u16().unwrap_or(443));
    let entries = no_proxy.split(',').map(str::trim);
    let hosts: Vec<_> = entries
        .map(|entry| match entry.strip_suffix(&port) {
            Some(host) if entry.parse::<IpAddr>().is_err() => host,
            _ => entry,
        })
        .map(|host| host.trim_matches(['[', ']']))
        .map(|host| host.strip_prefix("*.").unwrap_or(host))
        .collect();
    let matcher = Matcher::builder().https("any").no(hosts.join(",")).build();
    hosts.contains(&"*") || matcher.intercept(server).is_none()
}

fn parse(origin: &'static str, url: &str) -> Result<Uri, Error> {
    let refused = |why| Error::Proxy { origin, why };
    let with_scheme = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
    let url: Uri = with_scheme.parse().map_err(|_| refused("is not a URL"))?;
    let has_login = url.authority().is_some_and(|it| it.as_str().contains('@'));
    match url.scheme_str() {
        Some("socks5" | "socks5h") if has_login => {
            Err(refused("has a login, which only an HTTP proxy takes"))
        }
        Some("http" | "https" | "socks5" | "socks5h") => Ok(url),
        _ => Err(refused("is not one of http, https and socks5")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(server: &str, named: Option<&str>, no_proxy: &str) -> Option<String> {
        let variable = |name: &str| match name {
            "https_proxy" => Some("proxy:3128".to_owned()),
            "NO_PROXY" => Some(no_proxy.to_owned()),
            _ => None,
        };
        let url = choose(&server.parse().unwrap(), named.map(String::from), variable);
        url.unwrap().map(|url| url.to_string())
    }

    #[test]
    fn no_proxy_is_read_as_people_write_it() {
        for (server, no_proxy, is_direct) in [
            ("https://api.corp.test:6443", "", false),
            ("https://api.corp.test:6443", "corp.test", true),
            ("https://api.corp.test:6443", ",a, *.corp.test,", true),
            ("https://api.corp.test:6443", "orp.test", false),
            ("https://api.corp.test:6443", "api.corp.test:6443", true),
            ("https://api.corp.test:6443", "api.corp.test:443", false),
            ("https://10.1.2.3", "10.0.0.0/8", true),
            ("https://10.1.2.3", "10.0.0.0/16", false),
            ("https://10.1.2.3", "*", true),
            ("https://[fd00::443]", "fd00::443", true),
            ("https://[fd00::1]", "[fd00::1]:443", true),
            ("https://127.0.0.1:6443", "", true),
        ] {
            let proxy = (!is_direct).then_some("http://proxy:3128/");
            assert_eq!(chosen(server, None, no_proxy).as_deref(), proxy, "{server} {no_proxy}");
        }
    }

    #[test]
    fn the_kubeconfigs_own_proxy_always_holds() {
        let chosen = chosen("https://127.0.0.1", Some("socks5://jump:1080"), "*");
        assert_eq!(chosen.as_deref(), Some("socks5://jump:1080/"));
    }

    #[test]
    fn a_bad_url_is_not_quoted() {
        for url in ["ftp://a:made-up@proxy", "http://a:made-up @proxy", "socks5://a:made-up@proxy"]
        {
            let error = parse("$HTTPS_PROXY", url).unwrap_err().to_string();
            assert!(error.starts_with("the proxy in $HTTPS_PROXY ") && !error.contains("made-up"));
        }
    }
}
