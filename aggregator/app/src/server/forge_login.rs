//! Logs a browser in with a forge: sends it there, and takes it back.

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::routing::get;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use cookie::{Cookie, CookieBuilder, SameSite};
use nodewell_forge::login::Pending;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use super::session::{self, Current};
use super::state::AppState;
use crate::access::{LoginForge, cookie_value};
use crate::api::login::{FORGE_CALLBACK, FORGE_ROUTE};
use crate::api::{ApiError, ApiResult, Query};
use crate::dashboard::login;

const COOKIE: &str = "nodewell-login";
const MINUTES_AT_THE_FORGE: i64 = 15;

#[derive(Deserialize)]
struct Choice {
    forge: String,
    #[serde(default)]
    next: String,
}

/// A cookie holds this, so an anonymous request costs the aggregator no memory.
#[derive(Serialize, Deserialize)]
struct Visit {
    forge: String,
    next: String,
    pending: Pending,
}

#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    state: String,
    /// Absent if the person declined.
    code: Option<String>,
}

pub fn routes() -> Router<AppState> {
    Router::new().route(FORGE_ROUTE, get(begin)).route(FORGE_CALLBACK, get(come_back))
}

async fn begin(State(state): State<AppState>, Query(choice): Query<Choice>) -> ApiResult<Response> {
    let (Choice { forge, next }, origin) = (choice, state.dashboard_url.borrow().clone());
    let begun = find(&state, &forge)?.application.begin(&format!("{origin}{FORGE_CALLBACK}"));
    let (page, pending) = begun.map_err(ApiError::internal)?;
    let visit = serde_json::to_vec(&Visit { forge, next, pending }).map_err(ApiError::internal)?;
    let cookie = cookie(BASE64_URL_SAFE_NO_PAD.encode(visit))
        .max_age(cookie::time::Duration::minutes(MINUTES_AT_THE_FORGE))
        .secure(origin.starts_with("https:"));
    Ok(([(header::SET_COOKIE, cookie.to_string())], Redirect::to(&page)).into_response())
}

async fn come_back(
    State(state): State<AppState>,
    current: Current,
    headers: HeaderMap,
    Query(answer): Query<Answer>,
) -> Response {
    let visit = cookie_value(&headers, COOKIE)
        .and_then(|value| serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(value).ok()?).ok())
        .filter(|it: &Visit| it.pending.state.as_bytes().ct_eq(answer.state.as_bytes()).into());
    let next = visit.as_ref().map_or("/", |visit| &visit.next).to_owned();
    let finishing = finish(&state, current, visit, answer.code).await;
    finishing.unwrap_or_else(|error| {
        let origin = state.dashboard_url.borrow().clone();
        login::refused(&login::forges(&state.ci, &origin, &next), &next, error)
    })
}

async fn finish(
    state: &AppState,
    current: Current,
    visit: Option<Visit>,
    code: Option<String>,
) -> ApiResult<Response> {
    let refused = |why: &str| ApiError::new(StatusCode::FORBIDDEN, why);
    let Visit { forge, next, pending } = visit
        .ok_or_else(|| refused("this browser did not begin that login, or it took too long"))?;
    let code = code.ok_or_else(|| refused("the forge did not let you in"))?;
    let forge = find(state, &forge)?;
    let grant = forge.application.finish(pending, code).await.map_err(|error| {
        tracing::warn!("a login failed: {error}");
        ApiError::new(
            StatusCode::BAD_GATEWAY,
            "the forge gave no token; the aggregator's log says why",
        )
    })?;
    let person = state.access.people.admit(&forge, grant).await?;
    let is_https = state.dashboard_url.borrow().starts_with("https:");
    let new = session::replace(state.access.clone(), current, person.into(), is_https).await?;
    let cookies = [new.set_cookie, cookie(String::new()).removal().to_string()];
    let cookies = AppendHeaders(cookies.map(|cookie| (header::SET_COOKIE, cookie)));
    Ok((cookies, login::logged_in(&new.proof, &next)).into_response())
}

fn find(state: &AppState, id: &str) -> ApiResult<LoginForge> {
    let mut forges = LoginForge::all(&state.ci.on_forges()).into_iter();
    let found = forges.find(|forge| forge.application.location.forge_id() == id);
    found.ok_or_else(|| ApiError::not_found("nobody can log in with that forge"))
}

fn cookie(value: String) -> CookieBuilder<'static> {
    Cookie::build((COOKIE, value)).path(FORGE_ROUTE).http_only(true).same_site(SameSite::Lax)
}
