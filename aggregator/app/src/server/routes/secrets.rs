//! `/api/v1/secrets`: names, grants and the public key. No route gives or takes a value.

use std::sync::Arc;

use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router};
use nodewell_ci::Ci;
use serde::Deserialize;

use crate::api::secrets::{KEY_ROUTE, KeyAnswer, SecretList};
use crate::api::{ApiError, ApiResult, Page, Query};
use crate::settings::secrets::public_key;

#[derive(Deserialize)]
struct Filter {
    repo: Option<String>,
}

pub fn routes(ci: Arc<Ci>) -> Router {
    Router::new().route("/api/v1/secrets", get(list)).route(KEY_ROUTE, get(key)).with_state(ci)
}

async fn list(
    State(ci): State<Arc<Ci>>,
    Query(page): Query<Page>,
    Query(filter): Query<Filter>,
) -> ApiResult<Json<SecretList>> {
    let (secrets, next_cursor) = page.cut_by_position(ci.grants(filter.repo.as_deref()).await?)?;
    Ok(Json(SecretList { secrets, next_cursor }))
}

async fn key(State(ci): State<Arc<Ci>>) -> ApiResult<Json<KeyAnswer>> {
    let key = public_key(ci.state_dir()).map_err(ApiError::internal)?;
    Ok(Json(KeyAnswer { key: key.to_string() }))
}
