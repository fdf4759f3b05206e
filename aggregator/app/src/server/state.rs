//! What the API's routes work with.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{FromRef, FromRequestParts};
use axum::http::StatusCode;
use axum::http::request::Parts;
use nodewell_fleet::Fleet;
use tokio::sync::watch;

use crate::access::Access;
use crate::api::viewer::Viewer;
use crate::api::{ApiError, ApiResult};
use crate::bridge::CiBridge;

#[derive(Clone)]
pub struct AppState {
    pub fleet: Fleet,
    pub ci: CiBridge,
    pub access: Arc<Access>,
    pub grpc_listen: SocketAddr,
    /// This is `--public-url`, or else the listener's own address.
    pub dashboard_url: watch::Receiver<String>,
}

/// The bridge, limited to what the request's viewer may see and do.
pub struct Scoped(pub CiBridge);

impl FromRequestParts<AppState> for Scoped {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> ApiResult<Self> {
        let nobody = || ApiError::new(StatusCode::UNAUTHORIZED, "this needs a token or a login");
        let viewer = parts.extensions.get::<Viewer>().ok_or_else(nobody)?;
        Ok(Self(state.ci.seen_by(viewer.clone())))
    }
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
