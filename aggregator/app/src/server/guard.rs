//! Every route is behind this.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::routes::{login, webhook};
use crate::access::{Access, SignedLink};
use crate::api::ApiError;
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
    let mut verdict = access.judge(request.method(), request.headers(), session);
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
        _ if is_open(request.uri().path()) => next.run(request).await,
        Err((StatusCode::UNAUTHORIZED, _))
            if request.method() == Method::GET && dashboard::wants_page(request.headers()) =>
        {
            dashboard::redirect_to_login(request.uri())
        }
        Err((status, reason)) => {
            let challenge =
                if request.method() == Method::GET { "Basic realm=\"nodewell\"" } else { "Bearer" };
            ([(header::WWW_AUTHENTICATE, challenge)], ApiError::new(status, reason)).into_response()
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

fn is_open(path: &str) -> bool {
    OPEN.contains(&path) || path == login::PATH || dashboard::is_open(path)
}
