//! The checkout, the inputs and a cache going in, each as a tar stream over a shell.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use nodewell_base::shell_quote;
use tokio::io::DuplexStream;
use tokio_util::io::SyncIoBridge;

use super::context::Attempt;
use super::meter;
use super::shell::Shell;
use crate::blocking::blocking;
use crate::cache::Filter;
use crate::checkout::Checkout;
use crate::executor::{SCRATCH, SandboxPaths, Stopped};
use crate::fault::Fault;
use crate::{archive, artifacts};

pub const PIPE_SIZE: usize = 256 << 10;
const MAX_COMPLAINT_BYTES: usize = 300;

pub type ToSandbox = BufWriter<SyncIoBridge<DuplexStream>>;

pub enum Unpacked {
    Whole,
    /// In the words of tar, or of what packed it.
    Failed(String),
}

/// With a cache, its filter has the times of the checkout's files.
pub async fn checkout(
    attempt: &Attempt<'_>,
    paths: &SandboxPaths,
    shell: Shell,
    checkout: &Checkout,
    dates: Option<Arc<Filter>>,
) -> Result<(), Stopped> {
    let (inputs, copy, workspace) =
        (open_inputs(attempt)?, checkout.clone(), paths.workspace_name.clone());
    let pack = move |out: ToSandbox| {
        let mut out = tar::Builder::new(out);
        copy.pack(&mut out, workspace.as_ref(), |path| dates.as_ref()?.sources.time_of(path))?;
        pack_scratch(&mut out, inputs)?;
        out.into_inner()?.flush()
    };
    let workspace = paths.workspace();
    let mut unpack = "tar -xof -".to_owned();
    if paths.is_container {
        // The index takes a copy for a change. An image with no git has nothing that would mind.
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
    Ok(())
}

/// An archive that is gone must not pass for an empty one.
fn open_inputs(attempt: &Attempt<'_>) -> Result<Vec<(String, Option<File>)>, Fault> {
    let mut inputs = Vec::new();
    for (name, stored) in &attempt.inputs {
        let file = stored.as_ref().map(File::open).transpose();
        inputs.push((
            name.clone(),
            file.map_err(Fault::cannot(format!("read the artifacts of {name}")))?,
        ));
    }
    Ok(inputs)
}

fn pack_scratch(
    out: &mut tar::Builder<impl Write>,
    inputs: Vec<(String, Option<File>)>,
) -> io::Result<()> {
    for folder in ["home", "outputs", "artifacts"] {
        archive::append_folder(out, &Path::new(SCRATCH).join(folder))?;
    }
    for (workflow, stored) in inputs {
        let folder = Path::new(SCRATCH).join("artifacts").join(workflow);
        archive::append_folder(out, &folder)?;
        stored.map_or(Ok(()), |stored| artifacts::copy_into(out, stored, &folder))?;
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
