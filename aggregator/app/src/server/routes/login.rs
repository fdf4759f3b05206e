//! `/api/v1/login-links` and `/api/v1/me`.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use jiff::Timestamp;

use crate::api::login::{LINKS_ROUTE, LoginLink, NewLoginLink};
use crate::api::viewer::Viewer;
use crate::api::{ApiError, ApiResult, Query};
use crate::server::route::{Route, routes};
use crate::server::state::AppState;
use crate::settings::values::{Origin, Value};

pub fn routes() -> Vec<Route> {
    routes! {
        POST LINKS_ROUTE => issue, "createLoginLink",
            "Make a link that logs one browser in, with the rights of the token that asks";
        GET "/api/v1/me" => me, "getViewer",
            "Say whose token this is";
    }
}

async fn issue(
    State(AppState { access, dashboard_url, .. }): State<AppState>,
    headers: HeaderMap,
    Query(NewLoginLink { origin }): Query<NewLoginLink>,
) -> ApiResult<Json<LoginLink>> {
    // A login that could make links could renew itself for ever.
    let no_token = || ApiError::new(StatusCode::FORBIDDEN, "a link needs a bearer token");
    let role = access.bearer(&headers)?.ok_or_else(no_token)?.role;
    let origin = match origin {
        Some(given) => Origin::parse(&given).map_err(ApiError::bad_request)?.0,
        None => dashboard_url.borrow().clone(),
    };
    Ok(Json(access.login_links.issue(role, &origin, Timestamp::now())))
}

async fn me(Extension(viewer): Extension<Viewer>) -> Json<Viewer> {
    Json(viewer)
}
