//! The config file: each flag of `serve` as a key, and tables for what has no flag.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};
use nodewell_agent::toml_file;
use toml::Spanned;

use super::config_flags::FlagValue;
use super::tables::Tables;
use super::{repos, secrets};

/// The config file of a command that takes one.
pub fn path_in(matches: &clap::ArgMatches) -> Option<PathBuf> {
    let given = matches.get_one::<PathBuf>("config").cloned();
    given.or_else(|| {
        let directory = std::env::var_os("CONFIGURATION_DIRECTORY")?;
        Some(Path::new(&directory).join("nodewell.toml")).filter(|path| path.exists())
    })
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
        repos::check(&tables.repo).with_context(|| path.display().to_string())?;
        Ok(Self { tables, flags })
    }

    /// Whoever checks a config file need not be allowed to read the secrets that it names.
    pub fn check_secrets(&self) -> anyhow::Result<()> {
        let named = self.flags.iter().find(|flag| flag.long == "secrets");
        let Some(path) = named.map(|flag| Path::new(&flag.value)) else { return Ok(()) };
        if access(path, AccessFlags::R_OK) == Err(Errno::EACCES) {
            eprintln!("{} is not checked, since this user may not read it", path.display());
            return Ok(());
        }
        secrets::check_file(path)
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
