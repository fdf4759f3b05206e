//! `nodewell config`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::output;
use crate::settings::config_file::ConfigFile;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a config file and the file of secrets that it names, and exit 1 on a mistake
    Check { file: PathBuf },
}

impl Command {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let Self::Check { file } = self;
        if let Err(error) = ConfigFile::read(&file).and_then(|config| config.check_secrets()) {
            eprintln!("{error:#}");
            return Ok(ExitCode::FAILURE);
        }
        output::line(format_args!("{} is valid", file.display()))?;
        Ok(ExitCode::SUCCESS)
    }
}
