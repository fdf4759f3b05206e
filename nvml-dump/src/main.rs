//! Saves what NVML says of each GPU, for the agent to read.
//!
//! It is a program of its own, since the static agent cannot load a library. It is short-lived,
//! since a call can hang for good, and an open library keeps a GPU from being reset.

mod gpu;
mod library;
mod survey;

use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode};
use std::time::Duration;

use anyhow::Context;
use clap::Parser;
use nodewell_base::units;
use nodewell_collector::{Dump, Root, create_readable, nvidia_gpus_sleep};
use nodewell_proto::{Nvml, NvmlFailure, Obstacle, Unread};

use crate::library::Library;

const COULD_NOT_RUN: u8 = 3;

/// Saves the health of NVIDIA GPUs for nodewell-agent to read. It needs no privileges
#[derive(Parser)]
#[command(
    version = nodewell_base::version!(),
    after_help = "Exits with 0 if every GPU answered, 1 if one did not, and 3 if it could not run."
)]
struct Args {
    /// Where to write
    #[arg(long, value_name = "DIR", default_value = Nvml::DIRECTORY)]
    out: PathBuf,
    /// The library to load
    #[arg(long, value_name = "FILE", default_value = "libnvidia-ml.so.1")]
    library: OsString,
    /// How long each GPU may take to answer. The library's start gets three times as long
    #[arg(long, value_name = "TIME", default_value = "20s", value_parser = time)]
    timeout: Duration,
    /// Keep running, and dump again at this interval. For hosts with no timer
    #[arg(long, value_name = "TIME", value_parser = time)]
    every: Option<Duration>,
    /// Dump once, for the process that was given --every
    #[arg(long, hide = true)]
    once: bool,
}

fn main() -> ExitCode {
    let args = match Args::try_parse() {
        Ok(args) => args,
        Err(error) => {
            _ = error.print();
            return if error.use_stderr() { COULD_NOT_RUN.into() } else { ExitCode::SUCCESS };
        }
    };
    let result = match args.every {
        Some(pause) if !args.once => repeat(pause),
        _ => dump(&args),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        COULD_NOT_RUN.into()
    })
}

/// Runs each dump in a new process, so that the library is not kept open between dumps.
fn repeat(pause: Duration) -> anyhow::Result<ExitCode> {
    let mut children: Vec<Child> = Vec::new();
    loop {
        let mut command = Command::new(std::env::current_exe()?);
        children.push(command.args(std::env::args_os().skip(1)).arg("--once").spawn()?);
        std::thread::sleep(pause);
        children.retain_mut(|child| matches!(child.try_wait(), Ok(None)));
    }
}

fn dump(args: &Args) -> anyhow::Result<ExitCode> {
    let cannot_write = || format!("cannot write to {}; pass another --out", args.out.display());
    let save = |nvml: &Nvml| nvml.save(&args.out, args.every).with_context(cannot_write);
    let earlier = || Nvml::saved_in(&args.out).unwrap_or_default();
    if !claim(&args.out).with_context(cannot_write)? {
        // A process that hangs in the driver cannot be killed. While it is there, its report of the
        // hang is kept fresh.
        let earlier = earlier();
        if failures(&earlier).any(|failure| failure.code.is_none()) {
            save(&earlier)?;
        }
        println!("an earlier dump has not ended");
        return Ok(ExitCode::FAILURE);
    }
    if nvidia_gpus_sleep(&Root::open(None)?) {
        save(&Nvml { asleep: true, ..Nvml::default() })?;
        println!("every GPU is asleep, so none was read");
        return Ok(ExitCode::SUCCESS);
    }
    let nvml = match Library::load(&args.library) {
        Ok(library) => survey::survey(&library, args.timeout),
        Err(error) => {
            let detail = format!("cannot load NVIDIA's library: {:#}", anyhow::Error::from(error));
            let unread = Unread { obstacle: Obstacle::Missing.into(), detail: detail.clone() };
            save(&Nvml { unread: Some(unread), ..Nvml::default() })?;
            anyhow::bail!(detail);
        }
    };
    println!("saved {} GPUs in {}", nvml.gpus.len(), save(&nvml)?.display());
    failures(&nvml).for_each(|failure| println!("{failure}"));
    Ok(if failures(&nvml).next().is_none() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Locks the directory, and returns false if another dump holds it. The lock lasts until this
/// process's last thread ends.
fn claim(directory: &Path) -> std::io::Result<bool> {
    create_readable(directory)?;
    // Whoever can open the file can lock it, so others must not.

    let file =
        File::options().append(true).create(true).mode(0o600).open(directory.join(".lock"))?;
    match Box::leak(Box::new(file)).try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn failures(nvml: &Nvml) -> impl Iterator<Item = &NvmlFailure> {
    nvml.failure.iter().chain(nvml.gpus.iter().flat_map(|gpu| &gpu.failure))
}

fn time(text: &str) -> Result<Duration, units::NotADuration> {
    units::duration(text, Duration::from_millis(100)..=Duration::from_hours(1))
}
