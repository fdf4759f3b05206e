//! Links that open one run's page, and nothing else, with no token.

use axum::extract::Request;
use axum::http::Method;
use nodewell_ci::LinkKey;

/// A request extension, set when only a signed link authorizes it.
/// The page then shows that run alone.
#[derive(Clone)]
pub struct SignedLink {
    /// What each URL on the page must have in its query.
    pub query: String,
}

impl SignedLink {
    pub fn find(key: &LinkKey, request: &Request) -> Option<Self> {
        let path = request.uri().path();
        let run = match path.strip_prefix("/runs/") {
            Some(rest) => rest.split('/').next()?,
            None => path.strip_prefix("/api/v1/runs/")?.strip_suffix("/log")?,
        };
        let is_read = matches!(*request.method(), Method::GET | Method::HEAD);
        let mut pairs = form_urlencoded::parse(request.uri().query()?.as_bytes());
        let (_, signature) = pairs.find(|(name, value)| name == "sig" && key.opens(run, value))?;
        is_read.then(|| Self { query: format!("sig={signature}") })
    }
}
