//! Moving artifacts through the object store. If the store fails, they travel over exec and stay on
//! the disk.
//!
//! The aggregator reads them all once, since only it can be trusted to filter them, and since the
//! search for secrets would otherwise bring every value into the pod.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use nodewell_base::atomic_file::{self, Access};
use nodewell_transfer::Failure;

use crate::artifacts::{self, Artifact};
use crate::attempt::context::Attempt;
use crate::attempt::direct::Link;
use crate::attempt::upload::PIPE_SIZE;
use crate::blocking::blocking;
use crate::bucket::{Kind, Staging};
use crate::executor::Sandbox;

/// Downloads the commands' output into `file` through the store. After `false`, the caller retries
/// over exec, which also finds the cause.
pub async fn receive(
    attempt: &Attempt<'_>,
    sandbox: &dyn Sandbox,
    commands: &[Vec<u8>],
    file: &Path,
) -> bool {
    let Some(link) = Link::to(attempt, sandbox) else { return false };
    let (limit, file) = (attempt.limits.artifacts.as_u64(), file.to_owned());
    let admit = move |bytes| match bytes > limit {
        true => Err(io::Error::other("they are larger than --artifact-max")),
        false => Ok(()),
    };
    let line = |command: &Vec<u8>| [b"(", &command[..], b") </dev/null || exit\n"].concat();
    let script = commands.iter().flat_map(line).collect();
    let receiving = async {
        let mut staging = Staging::new(link.bucket, admit)?;
        link.pack(script, None, &mut staging).await?;
        let downloading = blocking(move || {
            std::fs::create_dir_all(file.parent().unwrap_or(&file))?;
            let mut file = BufWriter::with_capacity(PIPE_SIZE, File::create(file)?);
            admit(io::copy(&mut staging.reader().take(limit.saturating_add(1)), &mut file)?)?;
            file.flush()
        });
        downloading.await.map_err(Failure::from)
    };
    let received = receiving.await;
    attempt.log.note(match &received {
        Ok(()) => "artifacts: sent straight to the store".to_owned(),
        Err(failure) => format!("artifacts: sent without the helper: {failure}"),
    });
    received.is_ok()
}

/// Moves the attempt's archive into the store.
pub async fn offload(attempt: &Attempt<'_>) {
    let Some(bucket) = attempt.bucket.filter(|it| it.takes_artifacts).cloned() else { return };
    attempt.note_size(Kind::Artifacts, attempt.artifacts.metadata().map_or(0, |it| it.len()));
    let archive = attempt.artifacts.clone();
    let moving = blocking(move || {
        let entry = |it: Artifact| (it.path, it.size_bytes, it.offset, it.modified);
        let entries: Vec<_> = artifacts::list(&archive)?.into_iter().map(entry).collect();
        let (_pinned, index) = artifacts::offload(&archive, &entries, &bucket)?;
        atomic_file::replace(&archive, &index, Access::Owner)
    });
    if let Err(error) = moving.await {
        attempt.log.note(format_args!("the artifacts stay on the aggregator's disk: {error}"));
    }
}
