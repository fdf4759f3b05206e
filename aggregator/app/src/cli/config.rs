//! `nodewell config`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;
use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};

use super::output;
use crate::settings::layers::Given;
use crate::settings::{conflicts, secrets, serve};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a config file and the file of secrets that it names, and exit 1 on a mistake
    Check { file: PathBuf },
}

impl Command {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let Self::Check { file } = self;
        if let Err(error) = check(&file) {
            eprintln!("{error:#}");
            return Ok(ExitCode::FAILURE);
        }
        output::line(format_args!("{} is valid", file.display()))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn check(file: &Path) -> anyhow::Result<()> {
    // The service may have this flag, so a file that relies on it is not wrong.
    let mut flags = serve::Flags::try_parse_from(["serve", "--pulls"])?;
    flags.config.config = Some(file.to_owned());
    let (flags, tables) = Given::default().load_serve(&flags)?;
    conflicts::check(&flags, &tables).with_context(|| file.display().to_string())?;
    let Some(path) = &flags.runs.executor.secrets else { return Ok(()) };
    // Whoever checks a config file need not be allowed to read the secrets that it names.
    if access(path, AccessFlags::R_OK) == Err(Errno::EACCES) {
        eprintln!("{} is not checked, since this user may not read it", path.display());
        return Ok(());
    }
    secrets::check_file(path)
}
