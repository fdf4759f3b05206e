//! `/api/v1/secrets`: names, grants and the public key. No route gives or takes a value.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;

use crate::api::secrets::{Grant, KEY_ROUTE, KeyAnswer};
use crate::api::{ApiError, ApiResult, Page, Paging, Query};
use crate::bridge::CiBridge;
use crate::server::route::{Route, routes};
use crate::settings::secrets::public_key;

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Filter {
    /// A repository's name or URL.
    repo: Option<String>,
}

pub fn routes() -> Vec<Route> {
    routes! {
        GET "/api/v1/secrets" => list, "listSecrets",
            "List the names and grants of secrets";
        GET KEY_ROUTE => key, "getSealingKey",
            "Give the public key that secrets are sealed to";
    }
}

async fn list(
    State(ci): State<CiBridge>,
    paging: Paging,
    Query(filter): Query<Filter>,
) -> ApiResult<Json<Page<Grant>>> {
    paging.cut_by_position(ci.grants(filter.repo.as_deref()).await?).map(Json)
}

async fn key(State(ci): State<CiBridge>) -> ApiResult<Json<KeyAnswer>> {
    let key = public_key(ci.state_dir()).map_err(ApiError::internal)?;
    Ok(Json(KeyAnswer { key: key.to_string() }))
}
