//! `/api/v1/placement`, and each node's placement, quarantine, drain and proof.

use axum::Json;
use axum::extract::{Path, State};

use crate::api::answer::{Raw, Text};
use crate::api::fleet::{DrainStatus, NewDrain};
use crate::api::placement::{NewQuarantine, NodePlacement, Placement, QuarantinedBy};
use crate::api::{self, ApiError, ApiResult, Body, OptionalBody};
use crate::bridge::CiBridge;
use crate::server::route::{Route, routes};
use crate::server::state::AppState;

type Answer = ApiResult<Json<NodePlacement>>;

pub fn routes() -> Vec<Route> {
    routes! {
        GET "/api/v1/placement" => all, "getPlacement",
            "List the nodes that placement bars or avoids";
        GET "/api/v1/nodes/{name}/placement" => one, "getStanding",
            "Say which runs a node gets and why";
        POST "/api/v1/nodes/{name}/quarantine" => quarantine, "quarantineNode",
            "Keep new runs off a node";
        DELETE "/api/v1/nodes/{name}/quarantine" => release, "releaseNode",
            "End a node's quarantine";
        GET "/api/v1/nodes/{name}/drain" => drain_status, "getDrain",
            "Say whether a node is drained, and which runs are still there";
        POST "/api/v1/nodes/{name}/drain" => drain, "drainNode",
            "Keep new runs off a node and silence it. The answer does not wait for the runs that \
             are there.";
        DELETE "/api/v1/nodes/{name}/drain" => undrain, "undrainNode",
            "Put a drained node back in service";
        GET "/api/v1/nodes/{name}/proof" => proof_log, "getProofLog",
            "Give the log of a node's last proof";
    }
}

async fn all(State(ci): State<CiBridge>) -> Json<Placement> {
    Json(ci.placement().await)
}

async fn one(State(ci): State<CiBridge>, Path(name): Path<String>) -> Answer {
    let unknown = || ApiError::not_found(format!("there is no node {name:?}"));
    ci.node_placement(&name).await.map(Json).ok_or_else(unknown)
}

async fn quarantine(
    State(ci): State<CiBridge>,
    Path(name): Path<String>,
    OptionalBody(NewQuarantine { reason, duration }): OptionalBody<NewQuarantine>,
) -> Answer {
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

/// The node was repaired, so the failures that put it in quarantine stop counting.
async fn undrain(
    State(AppState { fleet, ci, .. }): State<AppState>,
    Path(name): Path<String>,
) -> Answer {
    let standing = ci.node_placement(&name).await;
    let quarantine = standing.as_ref().and_then(|standing| standing.quarantine.as_ref());
    // The release comes first, or the quarantine's alarm would fire for a moment.
    if fleet.drain_of(&name)?.is_some()
        && quarantine.is_some_and(|it| matches!(it.by, QuarantinedBy::Outcomes))
    {
        ci.release(&name).await?;
    }
    fleet.undrain(&name).await?;
    one(State(ci), Path(name)).await
}

async fn proof_log(State(ci): State<CiBridge>, Path(name): Path<String>) -> ApiResult<Raw<Text>> {
    ci.proof_log(&name).await.map(Raw::new)
}
