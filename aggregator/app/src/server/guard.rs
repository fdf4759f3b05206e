//! Authenticates each request, and adds the security headers to its answer.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::routes::webhook;
use super::{reports, session};
use crate::access::{Access, SignedLink};
use crate::api::ApiError;
use crate::api::login::LINKS_ROUTE;
use crate::api::secrets::KEY_ROUTE;
use crate::dashboard;

/// Paths that anyone may ask for. A webhook is let in by its signature.
const OPEN: [&str; 3] = ["/healthz", webhook::PATH, KEY_ROUTE];

pub async fn guard(
    State(access): State<Arc<Access>>,
    mut request: Request,
    next: Next,
) -> Response {
    let session = access.sessions.find(request.headers(), jiff::Timestamp::now());
    let is_read = matches!(*request.method(), Method::GET | Method::HEAD);
    // A link grants no more than the token that asks for it, so a reader may have one.
    let is_read = is_read || request.uri().path() == LINKS_ROUTE;
    let caller = access.authorize(is_read, request.headers(), session.as_ref());
    let is_open = is_open(request.uri().path());
    let mut verdict = caller.map(|caller| {
        if !is_open {
            request.extensions_mut().insert(caller);
        }
    });
    if let Some(session) = session {
        request.extensions_mut().insert(session);
    }
    if verdict.is_err()
        && let Some(link) = SignedLink::find(&access.link_key, &request)
    {
        request.extensions_mut().insert(link);
        verdict = Ok(());
    }
    let mut response = match verdict {
        _ if is_open => next.run(request).await,
        // The badge's handler knows which repositories have a public badge.
        Err(_) if request.uri().path() == dashboard::BADGE_PATH => next.run(request).await,
        Err(ApiError { status: StatusCode::UNAUTHORIZED, .. })
            if request.method() == Method::GET && dashboard::wants_page(request.headers()) =>
        {
            dashboard::login::redirect(request.uri())
        }
        Err(refusal) => {
            // With Basic, a browser would ask for a password and keep it, even after a logout.
            let offers_password = is_read && !request.headers().contains_key("sec-fetch-mode");
            let challenge = if offers_password { "Basic realm=\"nodewell\"" } else { "Bearer" };
            ([(header::WWW_AUTHENTICATE, challenge)], refusal).into_response()
        }
        Ok(()) => next.run(request).await,
    };
    for (name, value) in [
        ("cache-control", "no-store"),
        ("cross-origin-resource-policy", "same-origin"),
        ("referrer-policy", "same-origin"),
        ("x-content-type-options", "nosniff"),
        ("x-frame-options", "DENY"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

pub fn is_open(path: &str) -> bool {
    OPEN.contains(&path)
        || path.starts_with(reports::PREFIX)
        || session::is_open(path)
        || dashboard::is_open(path)
}
