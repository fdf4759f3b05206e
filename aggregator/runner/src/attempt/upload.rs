//! The checkout, the inputs and a cache going in, as a tar stream over a shell or from the store.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use nodewell_base::shell_quote;
use nodewell_base::units::show_duration;
use nodewell_transfer::Failure;
use nodewell_transfer::protocol::Target;
use tokio::io::DuplexStream;
use tokio_util::io::SyncIoBridge;

use super::context::Attempt;
use super::direct::Link;
use super::meter;
use super::shell::Shell;
use super::start_over::StartOver;
use crate::artifacts::Content;
use crate::blocking::blocking;
use crate::bucket::Bucket;
use crate::cache::Filter;
use crate::checkout::Checkout;
use crate::executor::{SCRATCH, Sandbox, SandboxPaths, Stopped};
use crate::fault::Fault;
use crate::{archive, artifacts};

pub const PIPE_SIZE: usize = 256 << 10;
const MAX_COMPLAINT_BYTES: usize = 300;

pub type ToSandbox = BufWriter<SyncIoBridge<DuplexStream>>;

pub enum Unpacked {
    Whole,
    /// The error from tar, or from the code that packed the stream.
    Failed(String),
}

/// The artifacts of one workflow, with their archive unless nothing is left to send.
type Input = (String, Option<PathBuf>);

/// Copies the checkout and the inputs into the sandbox. `dates` is the cache's filter, which holds
/// the mtimes for the checkout's files.
pub async fn checkout(
    attempt: &Attempt<'_>,
    sandbox: &dyn Sandbox,
    shell: Shell,
    checkout: &Checkout,
    dates: Option<Arc<Filter>>,
) -> Result<Option<StartOver>, Stopped> {
    let (paths, mut inputs, mut copy) =
        (sandbox.paths(), attempt.inputs.clone(), Some(checkout.clone()));
    if let Some(link) = Link::to(attempt, sandbox) {
        let sending = from_store(attempt, &link, paths, &mut copy, dates.as_deref(), &mut inputs);
        if let Err(failure) = sending.await {
            return Ok(Some(StartOver::WithoutHelper(failure.to_string())));
        }
    }
    let (workspace, bucket) = (paths.workspace_name.clone(), attempt.bucket.cloned());
    let pack = move |out: ToSandbox| {
        let mut out = tar::Builder::new(out);
        if let Some(copy) = copy {
            copy.pack(&mut out, workspace.as_ref(), |path| dates.as_ref()?.sources.time_of(path))?;
        }
        pack_scratch(&mut out, inputs, bucket.as_ref())?;
        out.into_inner()?.flush()
    };
    let workspace = paths.workspace();
    let mut unpack = "tar -xof -".to_owned();
    if paths.is_container {
        // Git's index would see the copied files as changed. An image with no git needs no refresh.
        for repository in &checkout.repositories {
            let folder = shell_quote(&format!("{workspace}/{}", repository.display()));
            let refresh = format!("cd {folder} && git --git-dir=.git update-index -q --refresh");
            unpack += &format!(" && ({refresh} || :) >/dev/null 2>&1 </dev/null");
        }
    }
    if let Unpacked::Failed(why) = send(attempt, paths, shell, &unpack, pack).await? {
        if paths.is_container {
            meter::report_disk_complaint(&why, attempt.observer);
        }
        return Err(Fault::infrastructure(format!("cannot unpack the checkout: {why}")).into());
    }
    if !paths.is_container {
        let (checkout, is_sha1) = (checkout.clone(), attempt.revision.sha.is_sha1());
        let refresh = move || checkout.refresh_indexes(workspace.as_ref(), is_sha1);
        blocking(refresh).await.map_err(Fault::cannot("refresh the checkout's index"))?;
    }
    Ok(None)
}

/// Whether the checkout should go through the store. A small one reaches the pod faster over exec.
pub fn is_large(checkout: &Checkout, bucket: &Bucket) -> bool {
    checkout.size.as_u64() >= bucket.direct_min.as_u64() / 16
}

/// Has the helper fetch what is in the store, and takes that out of `checkout` and `inputs`.
async fn from_store(
    attempt: &Attempt<'_>,
    link: &Link<'_>,
    paths: &SandboxPaths,
    checkout: &mut Option<Checkout>,
    dates: Option<&Filter>,
    inputs: &mut [Input],
) -> Result<(), Failure> {
    let (started, mut blobs, mut names) = (Instant::now(), Vec::new(), Vec::new());
    let stored = match checkout.as_ref().filter(|it| is_large(it, link.bucket)) {
        Some(large) => (large.in_store(link.bucket).await)
            .inspect_err(|why| attempt.log.note(format_args!("the checkout goes over exec: {why}")))
            .ok(),
        None => None,
    };
    let checkout = checkout.take_if(|_| stored.is_some());
    if let Some(stored) = &stored {
        let (path, times) = (paths.workspace_name.clone(), dates.map(|it| it.sources.clone()));
        blobs.push((stored.blob.clone(), Target::Folder { path, times }));
        names.push("the checkout".to_owned());
    }
    for (name, stored) in inputs {
        if let Some(blob) = stored.as_deref().and_then(|it| artifacts::blob_of(it).ok().flatten()) {
            let path = format!("{SCRATCH}/artifacts/{name}");
            blobs.push((blob, Target::Folder { path, times: None }));
            names.push(format!("the artifacts of {name}"));
            *stored = None;
        }
    }
    if blobs.is_empty() {
        return Ok(());
    }
    let unpacked = link.unpack(blobs).await;
    if let (Err(Failure::Damaged), Some(checkout)) = (&unpacked, checkout) {
        checkout.drop_from_store().await;
    }
    unpacked?;
    let (names, time) = (names.join(", "), show_duration(started.elapsed()));
    attempt.log.note(format_args!("straight from the store in {time}: {names}"));
    Ok(())
}

fn pack_scratch(
    out: &mut tar::Builder<impl Write>,
    inputs: Vec<Input>,
    bucket: Option<&Bucket>,
) -> io::Result<()> {
    for folder in ["home", "outputs", "artifacts"] {
        archive::append_folder(out, &Path::new(SCRATCH).join(folder))?;
    }
    for (name, stored) in inputs {
        let folder = Path::new(SCRATCH).join("artifacts").join(&name);
        archive::append_folder(out, &folder)?;
        let Some(stored) = stored else { continue };
        // An archive that is gone must not pass for an empty one.
        let content = Content::open(&stored, bucket);
        if let Err(error) = content.and_then(|it| artifacts::copy_into(out, it, &folder)) {
            if Failure::of(&error) == Failure::Damaged {
                // The next attempt then finds them gone, and has them built again.
                std::fs::remove_file(&stored)?;
            }
            let why = format!("cannot read the artifacts of {name}: {error}");
            return Err(io::Error::new(error.kind(), why));
        }
    }
    Ok(())
}

/// Gives what `pack` writes to the command `unpack`, at the top of the sandbox.
pub async fn send(
    attempt: &Attempt<'_>,
    paths: &SandboxPaths,
    mut shell: Shell,
    unpack: &str,
    pack: impl FnOnce(ToSandbox) -> io::Result<()> + Send + 'static,
) -> Result<Unpacked, Stopped> {
    let script = format!(
        "if command -v tar; then answer ready; cd {} && {unpack}; answer $?; exit
        else answer missing; fi",
        shell_quote(&format!("{}/", paths.root))
    );
    if shell.ask(&script, &mut |_| Ok(())).await? != "ready" {
        return Err(attempt.plan().missing_program(paths.is_container, "tar").into());
    }
    let (reader, writer) = tokio::io::duplex(PIPE_SIZE);
    let packing = tokio::task::spawn_blocking(move || {
        pack(BufWriter::with_capacity(PIPE_SIZE, SyncIoBridge::new(writer)))
    });
    let mut complaint = Vec::new();
    let mut keep_start = |bytes: &[u8]| {
        complaint.extend(bytes.iter().take(MAX_COMPLAINT_BYTES.saturating_sub(complaint.len())));
        Ok(())
    };
    let status = shell.feed(reader, &mut keep_start).await?;
    Ok(match packing.await.map_err(io::Error::from).flatten() {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Unpacked::Failed(error.to_string())
        }
        _ if status == "0" => Unpacked::Whole,
        _ => Unpacked::Failed(String::from_utf8_lossy(&complaint).into_owned()),
    })
}
