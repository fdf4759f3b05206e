//! `/api/v1/placement`, and each node's placement, quarantine, drain and proof.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::{get, post};

use crate::api::fleet::{DrainStatus, NewDrain};
use crate::api::placement::{NewQuarantine, NodePlacement, Placement, QuarantinedBy};
use crate::api::{self, ApiError, ApiResult, Body};
use crate::bridge::CiBridge;
use crate::server::state::{AppState, Routes};

type Answer = ApiResult<Json<NodePlacement>>;

pub fn routes() -> Routes {
    vec![
        ("/api/v1/placement", get(all)),
        ("/api/v1/nodes/{name}/placement", get(one)),
        ("/api/v1/nodes/{name}/quarantine", post(quarantine).delete(release)),
        ("/api/v1/nodes/{name}/drain", get(drain_status).post(drain).delete(undrain)),
        ("/api/v1/nodes/{name}/proof", get(proof_log)),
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

async fn drain_status(
    State(state): State<AppState>,
    Path(name): Path<String>,
) -> ApiResult<Json<DrainStatus>> {
    let (drain, runs) = (state.fleet.drain_of(&name)?, state.ci.runs_on(&name));
    Ok(Json(DrainStatus { node: name, drain, runs }))
}

async fn drain(
    state: State<AppState>,
    name: Path<String>,
    Body(body): Body<NewDrain>,
) -> ApiResult<Json<DrainStatus>> {
    state.fleet.drain(&name, &body.reason).await?;
    drain_status(state, name).await
}

/// The node was mended, so the failures that put it in quarantine no longer count.
async fn undrain(
    State(AppState { fleet, ci, .. }): State<AppState>,
    Path(name): Path<String>,
) -> Answer {
    let standing = ci.node_placement(&name).await;
    let quarantine = standing.as_ref().and_then(|standing| standing.quarantine.as_ref());
    // First, or its alarm would fire for a moment.
    if fleet.drain_of(&name)?.is_some()
        && quarantine.is_some_and(|it| matches!(it.by, QuarantinedBy::Outcomes))
    {
        ci.release(&name).await?;
    }
    fleet.undrain(&name).await?;
    one(State(ci), Path(name)).await
}

async fn proof_log(
    State(ci): State<CiBridge>,
    Path(name): Path<String>,
) -> ApiResult<impl IntoResponse> {
    Ok(([(header::CONTENT_TYPE, "text/plain; charset=utf-8")], ci.proof_log(&name).await?))
}
