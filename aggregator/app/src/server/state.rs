//! What the API's routes work with.

use std::net::SocketAddr;

use axum::extract::FromRef;
use axum::routing::MethodRouter;
use nodewell_fleet::Fleet;

use crate::bridge::CiBridge;

/// Paths and their handlers. Unlike a router, this can be listed and held to `openapi.yaml`.
pub type Routes = Vec<(&'static str, MethodRouter<AppState>)>;

#[derive(Clone)]
pub struct AppState {
    pub fleet: Fleet,
    pub ci: CiBridge,
    pub grpc_listen: SocketAddr,
}

impl FromRef<AppState> for Fleet {
    fn from_ref(state: &AppState) -> Self {
        state.fleet.clone()
    }
}

impl FromRef<AppState> for CiBridge {
    fn from_ref(state: &AppState) -> Self {
        state.ci.clone()
    }
}
