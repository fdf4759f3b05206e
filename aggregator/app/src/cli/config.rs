//! `nodewell config`.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::FromArgMatches;
use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};
use nodewell_fleet::Fleet;

use super::output;
use crate::settings::layers::Given;
use crate::settings::{conflicts, secrets, serve};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a config file as `serve` would, with the variables that are set, and exit 1 on a mistake
    Check { file: PathBuf },
}

impl Command {
    /// `serve` is that command's line, which brings in its variables.
    pub fn execute(self, serve: clap::Command) -> anyhow::Result<ExitCode> {
        let Self::Check { file } = self;
        if let Err(error) = check(serve, &file) {
            eprintln!("{error:#}");
            return Ok(ExitCode::FAILURE);
        }
        output::line(format_args!("{} is valid", file.display()))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn check(serve: clap::Command, file: &Path) -> anyhow::Result<()> {
    let matches = serve.try_get_matches_from(["serve"])?;
    let mut flags = serve::Flags::from_arg_matches(&matches)?;
    flags.config.config = Some(file.to_owned());
    let (mut flags, tables) = Given::of(&matches).load_serve(&flags)?;
    let in_file = || file.display().to_string();
    conflicts::check_trust(&flags, &tables).with_context(in_file)?;
    // The service may have this flag, so a file that relies on it is not wrong.
    flags.runs.pulls = true;
    conflicts::check(&flags, &tables).with_context(in_file)?;
    match Fleet::check_settings(&tables.fleet, &tables.alerts).with_context(in_file) {
        Err(error) if is_denied(&error) => eprintln!("{error:#}, so that is not checked"),
        checked => checked?,
    }
    let Some(path) = &flags.runs.executor.secrets else { return Ok(()) };
    // Whoever checks a config file need not be allowed to read the secrets that it names.
    if access(path, AccessFlags::R_OK) == Err(Errno::EACCES) {
        eprintln!("{} is not checked, since this user may not read it", path.display());
        return Ok(());
    }
    secrets::check_file(path)
}

fn is_denied(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::PermissionDenied)
}
