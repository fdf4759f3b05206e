//! `/api/v1/secrets`: names, grants and the public key. No route gives or takes a value.

use axum::Json;
use axum::extract::State;
use axum::routing::get;
use serde::Deserialize;

use crate::api::secrets::{Grant, KEY_ROUTE, KeyAnswer};
use crate::api::{ApiError, ApiResult, Listing, Paging, Query};
use crate::bridge::CiBridge;
use crate::server::state::Routes;
use crate::settings::secrets::public_key;

#[derive(Deserialize)]
struct Filter {
    repo: Option<String>,
}

pub fn routes() -> Routes {
    vec![("/api/v1/secrets", get(list)), (KEY_ROUTE, get(key))]
}

async fn list(
    State(ci): State<CiBridge>,
    paging: Paging,
    Query(filter): Query<Filter>,
) -> ApiResult<Json<Listing<Grant>>> {
    Ok(paging.cut_by_position(ci.grants(filter.repo.as_deref()).await?)?.named("secrets"))
}

async fn key(State(ci): State<CiBridge>) -> ApiResult<Json<KeyAnswer>> {
    let key = public_key(ci.state_dir()).map_err(ApiError::internal)?;
    Ok(Json(KeyAnswer { key: key.to_string() }))
}
