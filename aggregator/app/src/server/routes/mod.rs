//! The routes of the API, and the dashboard's beside them.

mod caches;
mod fleet;
pub mod login;
mod meta;
mod placement;
mod queue;
mod runs;
mod secrets;
mod webhook;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use nodewell_ci::Ci;
use nodewell_fleet::Fleet;

use super::metrics;
use crate::dashboard;

pub fn routes(fleet: Fleet, ci: Arc<Ci>, grpc_listen: SocketAddr) -> Router {
    meta::routes(metrics::registry(fleet.clone(), ci.clone()))
        .merge(fleet::routes(fleet.clone(), grpc_listen))
        .merge(runs::routes(ci.clone()))
        .merge(placement::routes(ci.clone()))
        .merge(queue::routes(ci.clone()))
        .merge(secrets::routes(ci.clone()))
        .merge(webhook::routes(ci.clone()))
        .merge(caches::routes(ci.clone()))
        .merge(dashboard::routes(fleet, ci))
}
