//! `nodewell config`.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::FromArgMatches;
use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};
use nodewell_fleet::Fleet;
use nodewell_runner::executor::kubernetes::Cluster;

use super::output;
use crate::server::Certificate;
use crate::settings::layers::Given;
use crate::settings::tables::Tables;
use crate::settings::{conflicts, repos, secrets, serve};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a config file as `serve` would, with the current environment, and exit 1 on a mistake
    Check { file: PathBuf },
}

impl Command {
    /// `serve` is clap's definition of that command, with its environment variables.
    pub async fn execute(self, serve: clap::Command) -> anyhow::Result<ExitCode> {
        let Self::Check { file } = self;
        if let Err(error) = check(serve, &file).await {
            eprintln!("{error:#}");
            return Ok(ExitCode::FAILURE);
        }
        output::line(format_args!("{} is valid", file.display()))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Gives the settings that `serve` would have with this file, and refuses those that conflict.
pub fn load(serve: clap::Command, file: &Path) -> anyhow::Result<(serve::Flags, Tables)> {
    let matches = serve.try_get_matches_from(["serve"])?;
    let mut flags = serve::Flags::from_arg_matches(&matches)?;
    flags.config.config = Some(file.to_owned());
    let (mut flags, tables) = Given::of(&matches).load_serve(&flags)?;
    let in_file = || file.display().to_string();
    if !tables.repo.is_empty() {
        flags.runs.check_trust().with_context(in_file)?;
    }
    // The service may be started with --pulls, so a file that relies on that is valid.
    flags.runs.pulls = true;
    conflicts::check(&flags, &tables).with_context(in_file)?;
    Ok((flags, tables))
}

async fn check(serve: clap::Command, file: &Path) -> anyhow::Result<()> {
    let (flags, tables) = load(serve, file)?;
    // Whoever checks a config file need not be allowed to read the files that it names.
    let verdict =
        |checked: anyhow::Result<()>| match checked.with_context(|| file.display().to_string()) {
            Err(error) if is_denied(&error) => {
                eprintln!("{error:#}, so that file is not checked");
                Ok(())
            }
            checked => checked,
        };
    verdict(Fleet::check_settings(&tables.fleet, &tables.alerts).map_err(Into::into))?;
    verdict(Certificate::of(&flags.http).map(drop))?;
    verdict(tables.store.iter().try_for_each(|store| Ok(store.check_file()?)))?;
    if !flags.fleet.own_host.no_agent {
        verdict(flags.fleet.own_host.agent().and_then(|(_, agent)| agent.check()))?;
    }
    for table in &tables.repo {
        if table.lacks_its_variable() {
            eprintln!(
                "the variable that `token_env` names is not set here, so that [[repo]] is not checked"
            );
            continue;
        }
        match repos::from_tables(std::slice::from_ref(table)) {
            Ok(repo) => verdict(repos::try_signing_key(&repo[0]).await)?,
            Err(error) => verdict(Err(error))?,
        }
    }
    if let Ok(repos) = repos::from_tables(&tables.repo)
        && let Err(error) = conflicts::check_proofs(&tables, &repos)
    {
        eprintln!("{error}, so `serve` starts only if its command line names that repository");
    }
    let executor = &flags.runs.executor;
    let has_repos = !tables.repo.is_empty();
    if has_repos && executor.cluster.kubeconfig.as_deref().is_some_and(may_read) {
        verdict(
            Cluster::find(&executor.cluster.choice())
                .await
                .map(drop)
                .map_err(|fault| anyhow::anyhow!("{fault}")),
        )?;
    }
    executor.secrets.as_deref().filter(|path| may_read(path)).map_or(Ok(()), secrets::check_file)
}

fn may_read(path: &Path) -> bool {
    let is_denied = access(path, AccessFlags::R_OK) == Err(Errno::EACCES);
    if is_denied {
        eprintln!("{} is not checked, since this user may not read it", path.display());
    }
    !is_denied
}

fn is_denied(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::PermissionDenied)
}
