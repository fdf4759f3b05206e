//! The config file: each flag of `serve` as a key, and tables for what has no flag.

mod flags;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow};
use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};
use nodewell_agent::toml_file;
use nodewell_ci::PlacementPolicy;
use nodewell_runner::executor::Sizes;
use nodewell_runner::executor::kubernetes::{Egress, PodSettings};
use serde::Deserialize;
use toml::Spanned;

use self::flags::FlagValue;
use crate::{fleet, runs};

#[derive(clap::Args, Clone)]
pub struct ConfigFlag {
    /// A TOML file of settings [default under systemd: /etc/nodewell/nodewell.toml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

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
        crate::output::line(format_args!("{} is valid", file.display()))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The config file of a command that takes one.
pub fn path_in(matches: &clap::ArgMatches) -> Option<PathBuf> {
    let given = matches.get_one::<PathBuf>("config").cloned();
    given.or_else(|| {
        let directory = std::env::var_os("CONFIGURATION_DIRECTORY")?;
        Some(Path::new(&directory).join("nodewell.toml")).filter(|path| path.exists())
    })
}

/// The settings that have no flag.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tables {
    pub repo: Vec<runs::RepoTable>,
    pub pod: PodSettings,
    pub sizes: Sizes,
    pub egress: Egress,
    pub placement: PlacementPolicy,
    pub fleet: fleet::FleetTable,
    pub alerts: fleet::AlertsTable,
}

impl Tables {
    const KEYS: &[&str] = &["repo", "pod", "sizes", "egress", "placement", "fleet", "alerts"];

    fn resolve_paths(&mut self, folder: &Path) {
        self.repo.iter_mut().for_each(|repo| repo.resolve_paths(folder));
        self.fleet.resolve_paths(folder);
        self.alerts.resolve_paths(folder);
    }
}

pub struct ConfigFile {
    pub tables: Tables,
    flags: Vec<FlagValue>,
}

impl ConfigFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let text = toml_file::read_text(path)?;
        let keys: BTreeMap<Spanned<String>, toml::Value> = toml_file::parse(path, &text)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let flags = keys
            .iter()
            .filter(|(key, _)| !Tables::KEYS.contains(&key.get_ref().as_str()))
            .map(|(key, value)| {
                FlagValue::new(key.get_ref(), value, folder, Tables::KEYS).map_err(|mistake| {
                    let line = text[..key.span().start].matches('\n').count() + 1;
                    anyhow!("{}, line {line}: {mistake}", path.display())
                })
            })
            .collect::<anyhow::Result<_>>()?;
        let mut tables: Tables = toml_file::parse(path, &text)?;
        tables.resolve_paths(folder);
        runs::check_repos(&tables.repo).with_context(|| path.display().to_string())?;
        Ok(Self { tables, flags })
    }

    /// Whoever checks a config file need not be allowed to read the secrets that it names.
    fn check_secrets(&self) -> anyhow::Result<()> {
        let named = self.flags.iter().find(|flag| flag.long == "secrets");
        let Some(path) = named.map(|flag| Path::new(&flag.value)) else { return Ok(()) };
        if access(path, AccessFlags::R_OK) == Err(Errno::EACCES) {
            eprintln!("{} is not checked, since this user may not read it", path.display());
            return Ok(());
        }
        runs::check_secrets_file(path)
    }

    /// Makes the file's values the command's defaults, so that flags and variables win.
    pub fn set_defaults(&self, command: clap::Command) -> clap::Command {
        command.mut_args(|arg| {
            match self.flags.iter().find(|flag| arg.get_long() == Some(flag.long.as_str())) {
                Some(flag) => arg.default_value(flag.value.clone()),
                None => arg,
            }
        })
    }
}
