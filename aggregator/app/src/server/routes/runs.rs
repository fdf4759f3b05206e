//! `/api/v1/runs` and below.

use std::io::{self, SeekFrom};
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::rejection::JsonRejection;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use nodewell_ci::{Ci, Filter, Run};
use nodewell_runner::artifacts::{self, Artifact};
use serde::Deserialize;
use tokio::fs::File;
use tokio::io::{AsyncReadExt, AsyncSeekExt};
use tokio_util::io::ReaderStream;

use crate::api::runs::{ArtifactList, Asked, RunDetail, RunList};
use crate::api::{ApiError, ApiResult, Page, Query};

const CHUNK_SIZE: usize = 64 << 10;
const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);

pub fn routes(ci: Arc<Ci>) -> Router {
    Router::new()
        .route("/api/v1/runs", get(list).post(ask))
        .route("/api/v1/runs/{id}", get(show))
        .route("/api/v1/runs/{id}/log", get(log))
        .route("/api/v1/runs/{id}/retry", post(retry))
        .route("/api/v1/runs/{id}/cancel", post(cancel))
        .route("/api/v1/runs/{id}/artifacts", get(list_artifacts))
        .route("/api/v1/runs/{id}/artifacts.tar", get(all_artifacts))
        .route("/api/v1/runs/{id}/artifacts/{*path}", get(one_artifact))
        .with_state(ci)
}

fn find(ci: &Ci, id: &str) -> ApiResult<Run> {
    ci.run(id)
        .map_err(ApiError::internal)?
        .ok_or_else(|| ApiError::not_found(format!("there is no run {id:?}")))
}

async fn list(
    State(ci): State<Arc<Ci>>,
    Query(page): Query<Page>,
    Query(filter): Query<Filter>,
) -> ApiResult<Json<RunList>> {
    let (limit, cursor) =
        (page.limit()?, page.cursor.as_deref().filter(|cursor| !cursor.is_empty()));
    if let Some(cursor) = cursor {
        find(&ci, cursor)
            .map_err(|_| ApiError::bad_request("the cursor is not one that this list gave"))?;
    }
    let mut runs = ci.runs(filter, cursor, limit + 1).map_err(ApiError::internal)?;
    let has_more = runs.len() > limit;
    runs.truncate(limit);
    let next_cursor = runs.last().filter(|_| has_more).map(|run| run.id.clone());
    Ok(Json(RunList { runs, next_cursor }))
}

async fn show(State(ci): State<Arc<Ci>>, Path(id): Path<String>) -> ApiResult<Json<RunDetail>> {
    let run = find(&ci, &id)?;
    let attempt_history = ci.attempts_of(&run).map_err(ApiError::internal)?;
    let last = attempt_history.last().filter(|_| run.cause.is_some());
    let evidence = last.map(|attempt| attempt.report.evidence.clone()).unwrap_or_default();
    let hints = ci.hints(&run).map_err(ApiError::internal)?;
    Ok(Json(RunDetail { run, evidence, hints, attempt_history }))
}

async fn ask(
    State(ci): State<Arc<Ci>>,
    asked: Result<Json<Asked>, JsonRejection>,
) -> ApiResult<Json<Run>> {
    let Json(asked) =
        asked.map_err(|rejection| ApiError::new(rejection.status(), rejection.body_text()))?;
    Ok(Json(ci.ask(&asked.repo, &asked.workflow, asked.ref_name.as_deref()).await?))
}

async fn retry(State(ci): State<Arc<Ci>>, Path(id): Path<String>) -> ApiResult<Json<Run>> {
    Ok(Json(ci.retry(&id)?))
}

async fn cancel(State(ci): State<Arc<Ci>>, Path(id): Path<String>) -> ApiResult<Json<Run>> {
    Ok(Json(ci.cancel(&id)?))
}

#[derive(Deserialize)]
struct LogOptions {
    #[serde(default)]
    follow: bool,
}

async fn log(
    State(ci): State<Arc<Ci>>,
    Path(id): Path<String>,
    Query(options): Query<LogOptions>,
) -> ApiResult<Response> {
    let reader = LogReader { run: find(&ci, &id)?, ci, file: None, follows: options.follow };
    let chunks = futures_util::stream::try_unfold(reader, LogReader::next_chunk);
    let headers = [
        (header::CONTENT_TYPE, "text/plain; charset=utf-8"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers, Body::from_stream(chunks)).into_response())
}

struct LogReader {
    ci: Arc<Ci>,
    run: Run,
    file: Option<File>,
    follows: bool,
}

impl LogReader {
    async fn next_chunk(mut self) -> io::Result<Option<(Bytes, Self)>> {
        loop {
            // Asked before the read, since a log is whole before its run ends.
            let goes_on = self.follows
                && self
                    .ci
                    .run(&self.run.id)
                    .map_err(io::Error::other)?
                    .is_some_and(|run| !run.status.has_ended());
            if self.file.is_none() {
                self.file = File::open(self.ci.log_path(&self.run)).await.ok();
            }
            let mut chunk = Vec::with_capacity(CHUNK_SIZE);
            if let Some(file) = &mut self.file
                && file.read_buf(&mut chunk).await? > 0
            {
                return Ok(Some((chunk.into(), self)));
            }
            if !goes_on {
                return Ok(None);
            }
            tokio::time::sleep(FOLLOW_INTERVAL).await;
        }
    }
}

async fn read_index(ci: &Ci, run: &Run) -> ApiResult<Vec<Artifact>> {
    let path = ci.artifacts_path(run);
    let listing = tokio::task::spawn_blocking(move || artifacts::list(&path));
    listing.await.map_err(ApiError::internal)?.map_err(ApiError::internal)
}

async fn list_artifacts(
    State(ci): State<Arc<Ci>>,
    Path(id): Path<String>,
) -> ApiResult<Json<ArtifactList>> {
    Ok(Json(ArtifactList { artifacts: read_index(&ci, &find(&ci, &id)?).await? }))
}

async fn all_artifacts(State(ci): State<Arc<Ci>>, Path(id): Path<String>) -> ApiResult<Response> {
    let file = File::open(ci.artifacts_path(&find(&ci, &id)?)).await;
    let file = file.map_err(|_| ApiError::not_found("the run has no artifacts"))?;
    let size = file.metadata().await.map_err(ApiError::internal)?.len();
    Ok(download(file, size))
}

async fn one_artifact(
    State(ci): State<Arc<Ci>>,
    Path((id, path)): Path<(String, String)>,
) -> ApiResult<Response> {
    let run = find(&ci, &id)?;
    let artifact = read_index(&ci, &run).await?.into_iter().find(|artifact| artifact.path == path);
    let artifact =
        artifact.ok_or_else(|| ApiError::not_found(format!("the run has no artifact {path:?}")))?;
    let mut file = File::open(ci.artifacts_path(&run)).await.map_err(ApiError::internal)?;
    file.seek(SeekFrom::Start(artifact.offset)).await.map_err(ApiError::internal)?;
    Ok(download(file, artifact.size_bytes))
}

/// Never shown in the browser, since a run wrote it.
fn download(file: File, size: u64) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::CONTENT_DISPOSITION, "attachment"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    let body = Body::from_stream(ReaderStream::with_capacity(file.take(size), CHUNK_SIZE));
    (headers, [(header::CONTENT_LENGTH, size)], body).into_response()
}
