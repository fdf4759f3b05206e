//! A run's artifacts as the body of an answer, from the disk or from the store.

use std::io::{self, Read, Seek, SeekFrom, Take};
use std::path::PathBuf;

use axum::body::Body;
use axum::http::StatusCode;
use futures_util::{StreamExt, stream};
use nodewell_runner::artifacts::{Artifact, Content};
use tokio::task::spawn_blocking;

use crate::api::{ApiError, ApiResult};
use crate::bridge::CiBridge;

const CHUNK_SIZE: u64 = 256 << 10;

/// One file or the whole archive, with its size.
pub async fn artifact_body(
    ci: &CiBridge,
    archive: PathBuf,
    only: Option<&Artifact>,
) -> ApiResult<(u64, Body)> {
    let (bucket, range) = (ci.bucket(), only.map(|it| (it.offset, it.size_bytes)));
    // The first chunk is read before the answer begins, so that a failure can still say why.
    let opening = spawn_blocking(move || {
        let mut content = Content::open(&archive, bucket.as_ref())?;
        let (start, size) =
            range.map_or_else(|| content.seek(SeekFrom::End(0)).map(|it| (0, it)), Ok)?;
        content.seek(SeekFrom::Start(start))?;
        next_chunk(content.take(size)).map(|first| (size, first))
    });
    let (size, (first, rest)) = opening.await.map_err(ApiError::internal)?.map_err(|error| {
        ApiError::new(
            StatusCode::SERVICE_UNAVAILABLE,
            format!("cannot read the artifacts: {error}"),
        )
    })?;
    let rest = stream::try_unfold(rest, async |rest| {
        let next = spawn_blocking(move || next_chunk(rest)).await??;
        io::Result::Ok(Some(next).filter(|(chunk, _)| !chunk.is_empty()))
    });
    Ok((size, Body::from_stream(stream::iter([Ok(first)]).chain(rest))))
}

fn next_chunk(mut from: Take<Content>) -> io::Result<(Vec<u8>, Take<Content>)> {
    let mut chunk = Vec::with_capacity(from.limit().min(CHUNK_SIZE) as usize);
    from.by_ref().take(CHUNK_SIZE).read_to_end(&mut chunk)?;
    Ok((chunk, from))
}
