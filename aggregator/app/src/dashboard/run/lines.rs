//! The next lines of a section of a run's log, for the page's script.

use axum::Json;
use axum::extract::{Path, State};
use serde::Deserialize;

use super::sections::AttemptView;
use crate::api::{ApiError, ApiResult, Query};
use crate::dashboard::log::{Chunk, Cursor, read};
use crate::dashboard::sources::Sources;

#[derive(Deserialize)]
pub struct Params {
    attempt: Option<u32>,
    section: usize,
    cursor: Option<String>,
    #[serde(default)]
    times: bool,
}

pub async fn lines(
    State(Sources { ci, .. }): State<Sources>,
    Path(id): Path<String>,
    Query(Params { attempt, section, cursor, times }): Query<Params>,
) -> ApiResult<Json<Chunk>> {
    let cursor = cursor.map_or(Ok(Cursor::default()), |it| it.parse());
    let cursor =
        cursor.map_err(|()| ApiError::bad_request("the cursor does not belong to this log"))?;
    let shown = AttemptView::find(&ci, &id, attempt, times).await?;
    let reading = tokio::task::spawn_blocking(move || {
        let extent = shown.sections.get(section).map(|section| &section.extent);
        let extent = extent.ok_or_else(|| ApiError::not_found("the log has no such section"))?;
        read(shown.log.as_ref(), extent, section, cursor, &shown.times).map_err(ApiError::internal)
    });
    Ok(Json(reading.await.map_err(ApiError::internal)??))
}
