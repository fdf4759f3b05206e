//! Trades a token for a browser's session, and ends one. The dashboard's script calls both.

use std::sync::Arc;

use axum::extract::State;
use axum::extract::rejection::JsonRejection;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::post;
use axum::{Json, Router};
use jiff::Timestamp;
use nodewell_fleet::keys;
use serde::Deserialize;
use serde_json::json;

use crate::access::{Access, is_from_another_site};
use crate::api::{ApiError, ApiResult};

pub const PATH: &str = "/session";

#[derive(Deserialize)]
struct Typed {
    token: String,
}

pub fn routes(access: Arc<Access>) -> Router {
    Router::new().route(PATH, post(log_in).delete(log_out)).with_state(access)
}

async fn log_in(
    State(access): State<Arc<Access>>,
    headers: HeaderMap,
    typed: Result<Json<Typed>, JsonRejection>,
) -> ApiResult<impl IntoResponse> {
    refuse_other_sites(&headers)?;
    // The parser's own words could quote the token.
    let Json(Typed { token }) =
        typed.map_err(|_| ApiError::bad_request(r#"expected {"token": "…"} as JSON"#))?;
    let role = access.role_of(keys::trimmed(&token)).ok_or_else(|| {
        ApiError::new(StatusCode::FORBIDDEN, "the token is not one of this aggregator's")
    })?;
    // The origin tells even when a proxy ends the TLS.
    let is_https =
        headers.get(header::ORIGIN).is_some_and(|it| it.as_bytes().starts_with(b"https:"));
    let opened = access.sessions.open(role, is_https, Timestamp::now());
    Ok(([(header::SET_COOKIE, opened.set_cookie)], Json(json!({ "proof": opened.proof }))))
}

async fn log_out(
    State(access): State<Arc<Access>>,
    headers: HeaderMap,
) -> ApiResult<impl IntoResponse> {
    refuse_other_sites(&headers)?;
    Ok((StatusCode::NO_CONTENT, [(header::SET_COOKIE, access.sessions.close())]))
}

fn refuse_other_sites(headers: &HeaderMap) -> ApiResult<()> {
    if is_from_another_site(headers) {
        return Err(ApiError::new(StatusCode::FORBIDDEN, "another site may not log in or out"));
    }
    Ok(())
}
