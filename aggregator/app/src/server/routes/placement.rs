//! `/api/v1/placement`, and each node's standing and quarantine.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use nodewell_ci::{Ci, Standing, Standings};

use crate::api::placement::NewQuarantine;
use crate::api::{ApiError, ApiResult};

pub fn routes(ci: Arc<Ci>) -> Router {
    Router::new()
        .route("/api/v1/placement", get(standings))
        .route("/api/v1/nodes/{name}/placement", get(standing))
        .route("/api/v1/nodes/{name}/quarantine", post(quarantine).delete(release))
        .with_state(ci)
}

async fn standings(State(ci): State<Arc<Ci>>) -> Json<Standings> {
    Json(ci.standings())
}

async fn standing(
    State(ci): State<Arc<Ci>>,
    Path(name): Path<String>,
) -> ApiResult<Json<Standing>> {
    let unknown = || ApiError::not_found(format!("there is no node {name:?}"));
    ci.standing(&name).map(Json).ok_or_else(unknown)
}

/// The body may be left out.
async fn quarantine(
    State(ci): State<Arc<Ci>>,
    Path(name): Path<String>,
    body: Bytes,
) -> ApiResult<Json<Standing>> {
    let NewQuarantine { reason, duration } = match body.is_empty() {
        true => NewQuarantine::default(),
        false => serde_json::from_slice(&body).map_err(ApiError::bad_request)?,
    };
    let duration = duration.as_deref().map(crate::settings::values::time).transpose();
    let duration = duration.map_err(|why| ApiError::bad_request(format!("duration: {why}")))?;
    Ok(Json(ci.quarantine(&name, &reason.unwrap_or_default(), duration)?))
}

async fn release(State(ci): State<Arc<Ci>>, Path(name): Path<String>) -> ApiResult<Json<Standing>> {
    Ok(Json(ci.release(&name)?))
}
