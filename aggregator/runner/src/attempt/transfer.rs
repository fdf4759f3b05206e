//! The checkout going in and the artifacts coming out, each as a tar stream over a shell.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tokio::io::DuplexStream;
use tokio_util::io::SyncIoBridge;

use super::control::Control;
use super::shell::{Shell, quote};
use super::{Attempt, Stopped, meter};
use crate::executor::{Place, SCRATCH, Sandbox};
use crate::{Fault, Sign, artifacts};

const PIPE_SIZE: usize = 256 << 10;

pub type ToSandbox = BufWriter<SyncIoBridge<DuplexStream>>;

pub async fn upload(attempt: &Attempt<'_>, place: &Place, shell: Shell) -> Result<(), Stopped> {
    let (checkout, inputs) = (attempt.work.join("checkout"), attempt.inputs.clone());
    let workspace = place.workspace_name;
    let sent =
        send(attempt, place, shell, "-xof", move |out| pack(out, &checkout, workspace, &inputs));
    let failed = |why: String| {
        if place.is_container {
            meter::report_disk_complaint(&why, attempt.observer);
        }
        Fault::infrastructure(format!("cannot unpack the checkout: {why}"))
    };
    Ok(sent.await?.map_err(failed)?)
}

/// Unpacks what `pack` writes at the top of the sandbox. The inner error says why that failed.
pub async fn send(
    attempt: &Attempt<'_>,
    place: &Place,
    mut shell: Shell,
    tar_flags: &str,
    pack: impl FnOnce(ToSandbox) -> io::Result<()> + Send + 'static,
) -> Result<Result<(), String>, Stopped> {
    let script = format!(
        "if command -v tar; then answer ready; cd {} && tar {tar_flags} -; answer $?; exit
        else answer missing; fi",
        quote(&format!("{}/", place.root))
    );
    if shell.ask(&script, &mut |_| Ok(())).await? != "ready" {
        return Err(attempt.plan().missing_program(place.is_container, "tar").into());
    }
    let (reader, writer) = tokio::io::duplex(PIPE_SIZE);
    let packing = tokio::task::spawn_blocking(move || {
        pack(BufWriter::with_capacity(PIPE_SIZE, SyncIoBridge::new(writer)))
    });
    let mut complaint = Vec::new();
    let mut keep_start = |bytes: &[u8]| {
        complaint.extend(bytes.iter().take(300_usize.saturating_sub(complaint.len())));
        Ok(())
    };
    let status = shell.feed(reader, &mut keep_start).await?;
    Ok(match packing.await.map_err(io::Error::from).flatten() {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.to_string()),
        _ if status == "0" => Ok(()),
        _ => Err(String::from_utf8_lossy(&complaint).into_owned()),
    })
}

/// The two top folders exist and may belong to root, so they get no entry of their own.
fn pack(
    out: impl Write,
    checkout: &Path,
    workspace: &str,
    inputs: &[(String, PathBuf)],
) -> io::Result<()> {
    let mut archive = tar::Builder::new(out);
    archive.follow_symlinks(false);
    archive.sparse(false);
    for entry in checkout.read_dir()? {
        let entry = entry?;
        let name = Path::new(workspace).join(entry.file_name());
        if entry.file_type()?.is_dir() {
            archive.append_dir_all(name, entry.path())?;
        } else {
            archive.append_path_with_name(entry.path(), name)?;
        }
    }
    for folder in ["home", "outputs", "artifacts"] {
        artifacts::append_folder(&mut archive, &Path::new(SCRATCH).join(folder))?;
    }
    for (workflow, stored) in inputs {
        let folder = Path::new(SCRATCH).join("artifacts").join(workflow);
        artifacts::append_folder(&mut archive, &folder)?;
        artifacts::copy_into(&mut archive, stored, &folder)?;
    }
    archive.into_inner()?.flush()
}

pub async fn download(
    attempt: &Attempt<'_>,
    sandbox: &dyn Sandbox,
    control: &Control,
) -> Result<(), Stopped> {
    let (place, log, limit) = (sandbox.place(), attempt.log, attempt.limits.artifacts);
    let mut sources = Vec::new();
    let outputs = place.scratch("outputs");
    let everything = ["*", ".[!.]*", "..?*"].map(String::from);
    if control.ask(&format!("({}; answer $#)", select(&outputs, &everything))).await? != "0" {
        sources.push(select(&outputs, &everything));
    }
    for pattern in &attempt.workflow.artifacts {
        let selection = select(&place.workspace(), std::slice::from_ref(pattern));
        match control.ask(&format!("({selection}; answer $#)")).await?.as_str() {
            "0" => log.note(format_args!("no artifact matches {pattern}")),
            _ => sources.push(selection),
        }
    }
    if sources.is_empty() {
        return Ok(());
    }

    let cannot_keep = || Fault::cannot::<io::Error>("keep the artifacts");
    let too_large =
        Fault::step_failed(format!("the artifacts are larger than the limit of {limit}"))
            .with(Sign::OwnLimit);
    let received = attempt.work.join("artifacts.tar");
    let mut file = File::create(&received).map_err(cannot_keep())?;
    let mut room = limit.as_u64();
    let mut keep = |bytes: &[u8]| {
        room = room.checked_sub(bytes.len() as u64).ok_or_else(|| too_large.clone())?;
        file.write_all(bytes).map_err(cannot_keep())
    };
    let mut shell = Shell::open(sandbox).await?;
    for selection in sources {
        let script = format!("({selection}; tar -cf - \"$@\") 2>/dev/null </dev/null; answer $?");
        if shell.ask(&script, &mut keep).await? != "0" {
            log.note("some artifacts could not be read, or changed while they were");
        }
    }
    let stored = attempt.artifacts.clone();
    let storing = tokio::task::spawn_blocking(move || artifacts::store(&received, &stored, limit));
    match storing.await.map_err(Fault::cannot("keep the artifacts"))? {
        Ok(kept) => log.note(kept),
        Err(error) if error.kind() == io::ErrorKind::FileTooLarge => return Err(too_large.into()),
        Err(error) => return Err(cannot_keep()(error).into()),
    }
    Ok(())
}

/// A script that enters the folder, and leaves the paths that match in `"$@"`.
fn select(folder: &str, patterns: &[String]) -> String {
    let patterns: Vec<_> = patterns.iter().map(|pattern| quote(&format!("./{pattern}"))).collect();
    format!(
        r#"IFS=; set --; cd {} 2>/dev/null && for _pattern in {}; do for _path in $_pattern; do
            if [ -e "$_path" ] || [ -L "$_path" ]; then set -- "$@" "$_path"; fi
        done; done"#,
        quote(folder),
        patterns.join(" ")
    )
}
