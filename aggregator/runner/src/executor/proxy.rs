//! The proxy that steps and services are told of. The aggregator's own is in its environment.

use std::net::SocketAddr;
use std::time::Duration;

use http::Uri;
use nodewell_workflow::Env;
use serde::Deserialize;

/// A run's services listen on these addresses.
const ALWAYS_DIRECT: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
const LOOKUP_TIME_LIMIT: Duration = Duration::from_secs(5);

/// `[run_proxy]` in the config file.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunProxy {
    url: ProxyUrl,
    #[serde(default)]
    no_proxy: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct ProxyUrl {
    text: String,
    /// `HOST:PORT`.
    authority: String,
}

impl TryFrom<String> for ProxyUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.contains('@') {
            return Err("every run could read a login in this URL; give it to runs as a secret");
        }
        let url = text.parse::<Uri>().ok().filter(|url| url.scheme().is_some());
        let authority = url.and_then(|url| Some(format!("{}:{}", url.host()?, url.port()?)));
        let authority = authority.ok_or("expected a URL with a port, such as http://proxy:3128")?;
        Ok(Self { text, authority })
    }
}

impl RunProxy {
    /// Each variable is set in lower and upper case, since curl reads only `http_proxy` and some
    /// tools only `HTTP_PROXY`.
    pub(super) fn variables(&self) -> Env {
        let direct = ALWAYS_DIRECT.into_iter().chain(self.no_proxy.iter().map(String::as_str));
        let (url, direct) = (&self.url.text, &direct.collect::<Vec<_>>().join(","));
        [("http_proxy", url), ("https_proxy", url), ("no_proxy", direct)]
            .into_iter()
            .flat_map(|(name, value)| {
                [name.into(), name.to_uppercase()].map(|it| (it, value.clone()))
            })
            .collect()
    }

    /// The proxy's addresses, as the aggregator's host resolves them. The list is empty for a name
    /// that only pods can resolve.
    pub(super) async fn addresses(&self) -> Vec<SocketAddr> {
        let lookup = tokio::net::lookup_host(&self.url.authority);
        let found = tokio::time::timeout(LOOKUP_TIME_LIMIT, lookup).await;
        found.into_iter().flatten().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_needs_a_port_and_may_hold_no_login() {
        let refusal = |url: &str| ProxyUrl::try_from(url.to_owned()).err().unwrap_or_default();
        assert_eq!(refusal("http://[fd00::1]:3128/"), "");
        assert!(refusal("proxy:3128").starts_with("expected a URL"));
        assert!(refusal("http://proxy").starts_with("expected a URL"));
        assert!(refusal("http://a:b@proxy:3128").contains("as a secret"));
    }
}
