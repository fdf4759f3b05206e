//! Shows an HTML report among a run's artifacts. A run wrote it, so it gets a sandbox.

use axum::Router;
use axum::extract::{Path, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use jiff::Timestamp;
use serde::Deserialize;

use super::routes::results;
use super::state::{AppState, Scoped};
use crate::access::ReportLink;
use crate::api::runs::AttemptChoice;
use crate::api::{ApiError, Query};
use crate::dashboard::{self, ErrorPage};

/// The signed key that follows this prefix authorises a request.
pub const PREFIX: &str = "/reports/";

#[derive(Deserialize)]
struct Wanted {
    path: String,
    attempt: Option<u32>,
}

pub fn routes() -> Router<AppState> {
    Router::new().route("/runs/{id}/report", get(enter)).route("/reports/{key}/{*path}", get(show))
}

async fn enter(
    State(AppState { access, .. }): State<AppState>,
    Scoped(ci): Scoped,
    Path(id): Path<String>,
    Query(Wanted { path, attempt }): Query<Wanted>,
) -> Result<Redirect, ErrorPage> {
    let run = ci.run(&id).await?;
    let link = ReportLink { attempt: attempt.unwrap_or(run.attempts), run: run.id };
    let key = link.key(&access.tokens, Timestamp::now());
    let segments = ["reports", &key].into_iter().chain(path.split('/').filter(|it| *it != ".."));
    Ok(Redirect::to(&dashboard::url::path(&segments.collect::<Vec<_>>())))
}

async fn show(
    State(AppState { access, ci, dashboard_url, .. }): State<AppState>,
    Path((key, mut path)): Path<(String, String)>,
    headers: HeaderMap,
) -> Result<Response, ErrorPage> {
    let expired =
        || ApiError::not_found("this link has expired; open the report from its run's page");
    let link = ReportLink::open(&key, &access.tokens, Timestamp::now()).ok_or_else(expired)?;
    if path.ends_with('/') {
        path += "index.html";
    }
    let choice = AttemptChoice { attempt: Some(link.attempt) };
    let kind = mime_guess::from_path(&path).first_or_text_plain().to_string();
    let mut response = results::one_artifact(State(ci), Path((link.run, path)), Query(choice))
        .await?
        .into_response();
    response.headers_mut().remove(header::CONTENT_DISPOSITION);

    // A proxy may have changed the host.
    let host = headers.get(header::HOST).and_then(|it| Authority::try_from(it.as_bytes()).ok());
    let hosts = host.iter().map(Authority::to_string).chain([dashboard_url.borrow().clone()]);
    let own: String = hosts.map(|host| format!("{host}{PREFIX}{key}/ ")).collect();
    // Without `allow-same-origin`, a report gets none of our cookies or storage. It may load only
    // its own files.
    let policy = format!(
        "sandbox allow-scripts; default-src {own}'unsafe-inline' 'unsafe-eval' data: blob:; \
         form-action 'none'; frame-ancestors 'none'"
    );
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*".to_owned()),
        (HeaderName::from_static("cross-origin-resource-policy"), "cross-origin".to_owned()),
        (header::REFERRER_POLICY, "no-referrer".to_owned()),
    ];
    Ok((headers, response).into_response())
}
