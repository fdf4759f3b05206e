//! The helper with which a pod reaches the store by itself.

use std::net::SocketAddr;
use std::time::Duration;

use http::Uri;

const LOOKUP_TIME_LIMIT: Duration = Duration::from_secs(5);

pub struct Helper {
    pub image: String,
    /// Where the store answers.
    pub endpoint: Uri,
}

impl Helper {
    /// The helper's folder in the steps' container, on a volume that is read-only there.
    pub const FOLDER: &str = "/.nodewell";
    pub const PROGRAM: &str = "/.nodewell/transfer";

    /// The store's addresses, as the aggregator's host resolves them. A loopback address is of no
    /// use to a pod.
    pub(crate) async fn addresses(&self) -> Vec<SocketAddr> {
        let address = format!("{}:{}", self.endpoint.host().unwrap_or_default(), self.port());
        let found = tokio::time::timeout(LOOKUP_TIME_LIMIT, tokio::net::lookup_host(address)).await;
        found.into_iter().flatten().flatten().filter(|it| !it.ip().is_loopback()).collect()
    }

    pub(crate) fn port(&self) -> u16 {
        let usual = if self.endpoint.scheme_str() == Some("http") { 80 } else { 443 };
        self.endpoint.port_u16().unwrap_or(usual)
    }
}
