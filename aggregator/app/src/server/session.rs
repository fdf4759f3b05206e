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

use crate::access::{Access, Caller, NewSession, Session, is_from_another_site};
use crate::api::{ApiError, ApiResult, Body};
use crate::dashboard::login;

/// The login that the browser has now, if any.
pub type Current = Option<Extension<Session>>;

#[derive(Deserialize)]
struct Credentials {
    token: String,
}

pub fn routes(access: Arc<Access>) -> Router {
    Router::new()
        .route("/session", post(log_in).delete(log_out))
        .route("/session/token", post(make_token))
        .route("/login/{code}", get(follow_link))
        .with_state(access)
}

pub fn is_open(path: &str) -> bool {
    matches!(path, "/session" | "/session/token") || path.starts_with("/login/")
}

async fn log_in(
    State(access): State<Arc<Access>>,
    current: Current,
    headers: HeaderMap,
    credentials: ApiResult<Body<Credentials>>,
) -> ApiResult<impl IntoResponse> {
    refuse_other_sites(&headers)?;
    // The parser's own error could quote the token.
    let Body(Credentials { token }) =
        credentials.map_err(|_| ApiError::bad_request(r#"expected {"token": "…"} as JSON"#))?;
    let role = access.tokens.role_of(&token).ok_or_else(|| {
        ApiError::new(StatusCode::FORBIDDEN, "the token is not one of this aggregator's")
    })?;
    // The origin shows the scheme even when a proxy terminates TLS.
    let is_https =
        headers.get(header::ORIGIN).is_some_and(|it| it.as_bytes().starts_with(b"https:"));
    let new = replace(access, current, role.into(), is_https).await?;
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
            let new = replace(access, current, link.role.into(), link.is_https).await?;
            ([(header::SET_COOKIE, new.set_cookie)], login::logged_in(&new.proof, "/"))
                .into_response()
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
    end(access.clone(), access.bearer_session(&headers).map(Extension).or(current)).await?;
    Ok((StatusCode::NO_CONTENT, [(header::SET_COOKIE, access.sessions.removal_cookie())]))
}

/// Opens a login and ends the current one, whose cookie the browser is about to lose.
pub async fn replace(
    access: Arc<Access>,
    current: Current,
    caller: Caller,
    is_https: bool,
) -> ApiResult<NewSession> {
    let opener = access.clone();
    let opening = move || opener.sessions.open(&caller, is_https, Timestamp::now());
    // The new login is opened first, since a person's tokens are dropped with their last login.
    let new = tokio::task::spawn_blocking(opening).await.map_err(ApiError::internal)?;
    end(access, current).await.map(|()| new)
}

async fn end(access: Arc<Access>, current: Current) -> ApiResult<()> {
    let closing = tokio::task::spawn_blocking(move || {
        let Access { sessions, people, .. } = &*access;
        people.forget_others(|person| sessions.has_login(person));
        let Some(Extension(session)) = current else { return Ok(()) };
        sessions.close(&session)?;
        let person = session.caller.person.filter(|person| !sessions.has_login(person));
        person.iter().for_each(|person| people.forget(person));
        std::io::Result::Ok(())
    });
    closing.await.map_err(ApiError::internal)?.map_err(ApiError::internal)
}

/// Only a browser's login can make a token, so that no token can renew itself.
async fn make_token(
    State(access): State<Arc<Access>>,
    current: Current,
    headers: HeaderMap,
) -> ApiResult<impl IntoResponse> {
    refuse_other_sites(&headers)?;
    let person = current.filter(|it| it.is_proven).and_then(|it| it.0.caller.person);
    let nobody = || ApiError::new(StatusCode::UNAUTHORIZED, "log in with the forge first");
    let person = person.ok_or_else(nobody)?;
    let making = move || access.sessions.make_token(person, Timestamp::now());
    let token = tokio::task::spawn_blocking(making).await.map_err(ApiError::internal)?;
    Ok(Json(json!({ "token": token })))
}

fn refuse_other_sites(headers: &HeaderMap) -> ApiResult<()> {
    if is_from_another_site(headers) {
        return Err(ApiError::new(StatusCode::FORBIDDEN, "another site may not log in or out"));
    }
    Ok(())
}
