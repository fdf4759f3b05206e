//! `/api/v1/placement`, and each node's placement and quarantine.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::routing::{get, post};

use crate::api::placement::{NewQuarantine, NodePlacement, Placement};
use crate::api::{self, ApiError, ApiResult};
use crate::bridge::CiBridge;
use crate::server::state::Routes;

type Answer = ApiResult<Json<NodePlacement>>;

pub fn routes() -> Routes {
    vec![
        ("/api/v1/placement", get(all)),
        ("/api/v1/nodes/{name}/placement", get(one)),
        ("/api/v1/nodes/{name}/quarantine", post(quarantine).delete(release)),
    ]
}

async fn all(State(ci): State<CiBridge>) -> Json<Placement> {
    Json(ci.placement().await)
}

async fn one(State(ci): State<CiBridge>, Path(name): Path<String>) -> Answer {
    let unknown = || ApiError::not_found(format!("there is no node {name:?}"));
    ci.node_placement(&name).await.map(Json).ok_or_else(unknown)
}

/// The body may be left out.
async fn quarantine(State(ci): State<CiBridge>, Path(name): Path<String>, body: Bytes) -> Answer {
    let NewQuarantine { reason, duration } = match body.is_empty() {
        true => NewQuarantine::default(),
        false => serde_json::from_slice(&body).map_err(ApiError::bad_request)?,
    };
    let duration = duration.map(|text| api::duration("duration", &text)).transpose()?;
    ci.quarantine(&name, &reason.unwrap_or_default(), duration).await.map(Json)
}

async fn release(State(ci): State<CiBridge>, Path(name): Path<String>) -> Answer {
    ci.release(&name).await.map(Json)
}
