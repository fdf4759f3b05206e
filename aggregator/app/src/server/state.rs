//! What the API's routes work with.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::FromRef;
use axum::routing::MethodRouter;
use nodewell_fleet::Fleet;
use tokio::sync::watch;

use crate::access::Access;
use crate::bridge::CiBridge;

/// Paths and their handlers. Unlike a router, this can be listed and held to `openapi.yaml`.
pub type Routes = Vec<(&'static str, MethodRouter<AppState>)>;

#[derive(Clone)]
pub struct AppState {
    pub fleet: Fleet,
    pub ci: CiBridge,
    pub access: Arc<Access>,
    pub grpc_listen: SocketAddr,
    /// This is `--public-url`, or else the listener's own address.
    pub dashboard_url: watch::Receiver<String>,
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
