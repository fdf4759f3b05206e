//! Turns the guard's caller into a viewer, and keeps a person to their own repositories.
//!
//! A route is closed to people unless it is named here.

use axum::extract::{Request, State};
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};

use super::state::AppState;
use crate::access::{Caller, LoginForge, Role, SignedLink};
use crate::api::viewer::Viewer;
use crate::api::{ApiError, ApiResult};
use crate::bridge::CiBridge;
use crate::dashboard::{self, ErrorPage};

pub async fn enforce(State(state): State<AppState>, mut request: Request, next: Next) -> Response {
    let Some(caller) = request.extensions().get::<Caller>().cloned() else {
        return next.run(request).await;
    };
    let is_read = matches!(*request.method(), Method::GET | Method::HEAD);
    let path = request.uri().path().to_owned();
    let refusal = match admit(&state, caller, &path, is_read).await {
        Ok(viewer) if viewer.is_person() && path == "/" => {
            return Redirect::to("/repos").into_response();
        }
        Ok(viewer) => {
            request.extensions_mut().insert(viewer);
            return next.run(request).await;
        }
        Err(refusal) => refusal,
    };
    // A login must not take away what a link gives to anyone.
    if let Some(link) = SignedLink::find(&state.access.link_key, &request) {
        request.extensions_mut().insert(link);
        return next.run(request).await;
    }
    match refusal.status {
        _ if path == dashboard::BADGE_PATH => next.run(request).await,
        _ if !dashboard::wants_page(request.headers()) => refusal.into_response(),
        StatusCode::UNAUTHORIZED => dashboard::login::redirect(request.uri()),
        _ => ErrorPage::from(refusal).into_response(),
    }
}

async fn admit(state: &AppState, caller: Caller, path: &str, is_read: bool) -> ApiResult<Viewer> {
    let AppState { access, ci, .. } = state;
    let Some(person) = caller.person else {
        return Ok(if caller.role == Role::Operator { Viewer::Operator } else { Viewer::Reader });
    };
    let forges = || LoginForge::all(&ci.on_forges());
    let Some(viewer) = access.people.viewer(&person, is_read, forges).await? else {
        access.people.forget(&person);
        tokio::task::block_in_place(|| access.sessions.close_all(&person))
            .map_err(ApiError::internal)?;
        return Err(ApiError::new(StatusCode::UNAUTHORIZED, "the forge has ended your login"));
    };
    check(&ci.seen_by(viewer.clone()), path, is_read).await.map(|()| viewer)
}

async fn check(ci: &CiBridge, path: &str, is_read: bool) -> ApiResult<()> {
    let segments: Vec<_> =
        path.strip_prefix("/api/v1").unwrap_or(path).split('/').skip(1).collect();
    match segments[..] {
        ["runs", id, ..] => {
            let run = ci.run(id).await?;
            if is_read { Ok(()) } else { ci.require_write(&run.repo) }
        }
        ["pipelines", id] if is_read => ci.pipeline(id).await.map(drop),
        // The handlers of these routes call the bridge as the viewer, which limits them.
        ["runs" | "queue"] => Ok(()),
        ["pipelines" | "badge.svg"] | ["repos", ..] if is_read => Ok(()),
        ["" | "me" | "account" | "version" | "openapi.yaml"] if is_read => Ok(()),
        _ => Err(ApiError::new(
            StatusCode::FORBIDDEN,
            "a login with the forge opens only repositories; \
             this needs one of the aggregator's tokens",
        )),
    }
}
