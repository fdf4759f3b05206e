//! A run's log and artifacts.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::{Path, State};
use axum::http::header;
use nodewell_runner::artifacts;
use serde::Deserialize;
use tokio::fs::File;
use tokio::io::AsyncReadExt;

use crate::api::answer::{Binary, Raw, Text};
use crate::api::runs::{Artifact, ArtifactList, AttemptChoice};
use crate::api::{ApiError, ApiResult, Query};
use crate::bridge::CiBridge;
use crate::server::artifact_body::artifact_body;
use crate::server::route::{Route, routes};

const CHUNK_SIZE: usize = 64 << 10;
const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);
const LOG_IS_GONE: &str = "==> the log is gone; a backup has no logs\n";

pub fn routes() -> Vec<Route> {
    routes! {
        GET "/api/v1/runs/{id}/log" => log, "getLog",
            "Give the log of all attempts";
        GET "/api/v1/runs/{id}/artifacts" => list_artifacts, "listArtifacts",
            "List a run's artifacts";
        GET "/api/v1/runs/{id}/artifacts.tar" => all_artifacts, "getArtifacts",
            "Download all artifacts as a tar archive";
        GET "/api/v1/runs/{id}/artifacts/{*path}" => one_artifact, "getArtifact",
            "Download one artifact";
    }
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct LogOptions {
    /// Whether the answer goes on until the run ends.
    #[serde(default)]
    follow: bool,
}

async fn log(
    State(ci): State<CiBridge>,
    Path(id): Path<String>,
    Query(options): Query<LogOptions>,
) -> ApiResult<Raw<Text>> {
    let Some(path) = ci.log(&id).await? else { return Ok(Raw::new(LOG_IS_GONE)) };
    let reader = LogReader { ci, id, path, file: None, follows: options.follow };
    let chunks = futures_util::stream::try_unfold(reader, LogReader::next_chunk);
    Ok(Raw::new(Body::from_stream(chunks)))
}

struct LogReader {
    ci: CiBridge,
    id: String,
    path: PathBuf,
    file: Option<File>,
    follows: bool,
}

impl LogReader {
    async fn next_chunk(mut self) -> io::Result<Option<(Bytes, Self)>> {
        loop {
            // The status is read before the file, since a log is complete before its run ends.
            let goes_on = self.follows && !self.has_ended().await?;
            if self.file.is_none() {
                self.file = File::open(&self.path).await.ok();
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

    async fn has_ended(&self) -> io::Result<bool> {
        let run = self.ci.run(&self.id).await.map_err(|error| io::Error::other(error.message))?;
        Ok(run.status.has_ended())
    }
}

async fn archive(ci: &CiBridge, id: &str, choice: AttemptChoice) -> ApiResult<PathBuf> {
    ci.artifacts(id, choice.attempt)
        .await?
        .ok_or_else(|| ApiError::not_found("the run has no artifacts"))
}

async fn read_index(archive: PathBuf) -> ApiResult<Vec<artifacts::Artifact>> {
    let listing = tokio::task::spawn_blocking(move || artifacts::list(&archive));
    listing.await.map_err(ApiError::internal)?.map_err(ApiError::internal)
}

async fn list_artifacts(
    State(ci): State<CiBridge>,
    Path(id): Path<String>,
    Query(choice): Query<AttemptChoice>,
) -> ApiResult<Json<ArtifactList>> {
    let index = match ci.artifacts(&id, choice.attempt).await? {
        Some(archive) => read_index(archive).await?,
        None => Vec::new(),
    };
    let artifacts =
        index.into_iter().map(|it| Artifact { path: it.path, size_bytes: it.size_bytes }).collect();
    Ok(Json(ArtifactList { artifacts }))
}

async fn all_artifacts(
    State(ci): State<CiBridge>,
    Path(id): Path<String>,
    Query(choice): Query<AttemptChoice>,
) -> ApiResult<Raw<Binary>> {
    Ok(download(artifact_body(&ci, archive(&ci, &id, choice).await?, None).await?))
}

pub async fn one_artifact(
    State(ci): State<CiBridge>,
    Path((id, path)): Path<(String, String)>,
    Query(choice): Query<AttemptChoice>,
) -> ApiResult<Raw<Binary>> {
    let archive = archive(&ci, &id, choice).await?;
    let artifact = read_index(archive.clone()).await?.into_iter().find(|it| it.path == path);
    let artifact =
        artifact.ok_or_else(|| ApiError::not_found(format!("the run has no artifact {path:?}")))?;
    Ok(download(artifact_body(&ci, archive, Some(&artifact)).await?))
}

/// A browser must never render an artifact, since a run wrote it.
fn download((size, body): (u64, Body)) -> Raw<Binary> {
    let headers = [(header::CONTENT_DISPOSITION, "attachment")];
    Raw::new((headers, [(header::CONTENT_LENGTH, size)], body))
}
