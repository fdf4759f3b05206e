//! Links that open one run's page, and nothing else, with no token.

use std::path::Path;

use anyhow::ensure;
use axum::extract::Request;
use axum::http::Method;
use nodewell_ci::LinkKey;
use nodewell_fleet::keys;
use reqwest::Url;

/// In `keys/`.
const KEY_FILE: &str = "link.key";
const SHORTEST_KEY: usize = 32;

/// An extension of a request that only its link let in. The page then shows that run alone.
#[derive(Clone)]
pub struct SignedLink {
    /// What each URL on the page must have in its query.
    pub query: String,
}

impl SignedLink {
    pub(super) fn find(key: &LinkKey, request: &Request) -> Option<Self> {
        let path = request.uri().path();
        let run = match path.strip_prefix("/runs/") {
            Some(rest) => rest.split('/').next()?,
            None => path.strip_prefix("/api/v1/runs/")?.strip_suffix("/log")?,
        };
        let is_read = matches!(*request.method(), Method::GET | Method::HEAD);
        let query = key.find_signature(run, request.uri().query()?).filter(|_| is_read)?;
        Some(Self { query })
    }
}

pub fn link_key(state_dir: &Path) -> anyhow::Result<LinkKey> {
    let text = keys::read_or_make(state_dir, KEY_FILE, || Ok(keys::random_hex(32) + "\n"))?;
    let (key, path) = (keys::trimmed(&text), state_dir.join(keys::FOLDER).join(KEY_FILE));
    ensure!(key.len() >= SHORTEST_KEY, "{} is too short; delete it for a new one", path.display());
    Ok(LinkKey::new(key))
}

/// The value of `--public-url`, with no slash at its end.
pub fn public_url(text: &str) -> Result<String, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.map(|url| (url.origin().ascii_serialization(), url))
        .filter(|(origin, url)| url.as_str().strip_suffix('/') == Some(origin))
        .map(|(origin, _)| origin)
        .ok_or("expected a scheme and a host with no path, such as https://ci.example.com")
}
