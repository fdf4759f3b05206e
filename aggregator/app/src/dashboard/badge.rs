//! A branch's state as a small image, for a README.

use axum::Extension;
use axum::extract::State;
use axum::http::{HeaderName, header};
use axum::response::IntoResponse;
use maud::html;
use serde::Deserialize;

use super::sources::Sources;
use crate::api::runs::Run;
use crate::api::status::Status;
use crate::api::viewer::Viewer;
use crate::api::{ApiError, ApiResult, Query};

pub const PATH: &str = "/badge.svg";
/// How many of the newest pushes are searched for a result.
const PUSHES: usize = 20;

#[derive(Deserialize)]
pub struct Params {
    repo: String,
    branch: Option<String>,
    workflow: Option<String>,
}

pub async fn image(
    State(Sources { ci, .. }): State<Sources>,
    viewer: Option<Extension<Viewer>>,
    Query(Params { repo, branch, workflow }): Query<Params>,
) -> ApiResult<impl IntoResponse> {
    let is_public = ci.repo_facts(&repo).map(|facts| facts.has_public_badge).ok();
    let may_read = viewer.is_some_and(|viewer| viewer.right(&repo).is_some());
    let hidden = || ApiError::not_found("no such repository has a public badge");
    let is_public = is_public.filter(|is_public| *is_public || may_read).ok_or_else(hidden)?;
    let mut runs = ci.pushed_runs(&repo, branch.as_deref(), PUSHES)?;
    runs.retain(|run| workflow.as_ref().is_none_or(|name| run.workflow == *name));
    let (word, colour) = match is_green(&runs) {
        Some(true) => ("passing", "#17753f"),
        Some(false) => ("failing", "#c3271f"),
        None => ("no result", "#5e6877"),
    };
    let image = html! {
        svg xmlns="http://www.w3.org/2000/svg" width="124" height="20" role="img" aria-label={ "nodewell: " (word) } {
            clipPath #round { rect width="124" height="20" rx="3" {} }
            g clip-path="url(#round)" {
                rect width="62" height="20" fill="#3a4250" {}
                rect x="62" width="62" height="20" fill=(colour) {}
            }
            g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" text-anchor="middle" {
                text x="31" y="14" { "nodewell" }
                text x="93" y="14" { (word) }
            }
        }
    };
    let policy = if is_public { "cross-origin" } else { "same-origin" };
    let policy = (HeaderName::from_static("cross-origin-resource-policy"), policy);
    Ok(([(header::CONTENT_TYPE, "image/svg+xml"), policy], image.into_string()))
}

/// The result of the newest push that has one. A running or cancelled push has none.
fn is_green(newest_first: &[Run]) -> Option<bool> {
    newest_first.chunk_by(|one, other| one.pipeline == other.pipeline).find_map(|push| {
        let is_red = push.iter().any(|run| matches!(run.status, Status::Failure | Status::Error));
        (is_red || push.iter().all(|run| run.passed)).then_some(!is_red)
    })
}
