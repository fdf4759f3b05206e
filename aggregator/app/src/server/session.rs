//! Logs a browser in, by a token or a link, and out. These routes are the dashboard's own.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use crate::access::{Access, NewSession, Role, Session, is_from_another_site};
use crate::api::{ApiError, ApiResult, Body};
use crate::dashboard::login;

/// The login that the browser has now, if any.
type Current = Option<Extension<Session>>;

#[derive(Deserialize)]
struct Credentials {
    token: String,
}

pub fn routes(access: Arc<Access>) -> Router {
    Router::new()
        .route("/session", post(log_in).delete(log_out))
        .route("/login/{code}", get(follow_link))
        .with_state(access)
}

pub fn is_open(path: &str) -> bool {
    path == "/session" || path.starts_with("/login/")
}

async fn log_in(
    State(access): State<Arc<Access>>,
    current: Current,
    headers: HeaderMap,
    credentials: ApiResult<Body<Credentials>>,
) -> ApiResult<impl IntoResponse> {
    refuse_other_sites(&headers)?;
    // The parser's own words could quote the token.
    let Body(Credentials { token }) =
        credentials.map_err(|_| ApiError::bad_request(r#"expected {"token": "…"} as JSON"#))?;
    let role = access.tokens.role_of(&token).ok_or_else(|| {
        ApiError::new(StatusCode::FORBIDDEN, "the token is not one of this aggregator's")
    })?;
    // The origin tells even when a proxy ends the TLS.
    let is_https =
        headers.get(header::ORIGIN).is_some_and(|it| it.as_bytes().starts_with(b"https:"));
    let new = replace(access, current, role, is_https).await?;
    Ok(([(header::SET_COOKIE, new.set_cookie)], Json(json!({ "proof": new.proof }))))
}

async fn follow_link(
    State(access): State<Arc<Access>>,
    current: Current,
    method: Method,
    Path(code): Path<String>,
) -> ApiResult<Response> {
    // A program that only checks the link must not spend it.
    if method == Method::HEAD {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    Ok(match access.login_links.redeem(&code, Timestamp::now()) {
        Some(link) => {
            let new = replace(access, current, link.role, link.is_https).await?;
            ([(header::SET_COOKIE, new.set_cookie)], login::logged_in(&new.proof)).into_response()
        }
        None if current.is_some() => Redirect::to("/").into_response(),
        None => login::link_refused(),
    })
}

async fn log_out(
    State(access): State<Arc<Access>>,
    current: Current,
    headers: HeaderMap,
) -> ApiResult<impl IntoResponse> {
    refuse_other_sites(&headers)?;
    end(access.clone(), current).await?;
    Ok((StatusCode::NO_CONTENT, [(header::SET_COOKIE, access.sessions.removal_cookie())]))
}

/// The browser forgets its old cookie, and so could never log that one out.
async fn replace(
    access: Arc<Access>,
    current: Current,
    role: Role,
    is_https: bool,
) -> ApiResult<NewSession> {
    end(access.clone(), current).await?;
    let opening = move || access.sessions.open(role, is_https, Timestamp::now());
    tokio::task::spawn_blocking(opening).await.map_err(ApiError::internal)
}

async fn end(access: Arc<Access>, current: Current) -> ApiResult<()> {
    let Some(Extension(session)) = current else { return Ok(()) };
    let closing = tokio::task::spawn_blocking(move || access.sessions.close(&session));
    closing.await.map_err(ApiError::internal)?.map_err(ApiError::internal)
}

fn refuse_other_sites(headers: &HeaderMap) -> ApiResult<()> {
    if is_from_another_site(headers) {
        return Err(ApiError::new(StatusCode::FORBIDDEN, "another site may not log in or out"));
    }
    Ok(())
}
