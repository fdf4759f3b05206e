//! The flags of `serve` about runs.

use std::num::NonZeroU16;
use std::path::Path;
use std::time::Duration;

use nodewell_ci::{Repo, RunLinks, Settings};

use super::executor::{ExecutorFlags, ExecutorKind};
use super::keys::link_key;
use super::repos;
use super::state_dir::instance_id;
use super::tables::Tables;
use super::values::{Origin, Retries, Value};

#[derive(Clone, clap::Args)]
#[group(id = "runs")]
pub struct Flags {
    /// Repositories to watch: anything that `git clone` takes
    #[arg(value_name = "REPO")]
    pub repos: Vec<String>,
    #[command(flatten)]
    pub executor: ExecutorFlags,
    /// Also run pull requests, and turn on the merge queue
    #[arg(long)]
    pub pulls: bool,
    /// Run strangers' pulls even without isolation: on the shell executor, or on a cluster that
    /// does not enforce NetworkPolicies
    #[arg(long)]
    pub trust_pulls: bool,
    /// How many runs may go on at once
    #[arg(long, default_value = "8", value_name = "N", value_parser = NonZeroU16::parse)]
    pub jobs: NonZeroU16,
    /// How often to look for new commits
    #[arg(long, default_value = "15s", value_name = "TIME", value_parser = Duration::parse)]
    pub poll: Duration,
    /// How many times to retry a run after an error of the node or the infrastructure
    #[arg(long, default_value = "2", value_name = "N", value_parser = Retries::parse)]
    pub retries: Retries,
    /// How long started runs may take to finish after SIGTERM
    #[arg(long, default_value = "14m", value_name = "TIME", value_parser = Duration::parse)]
    pub drain_timeout: Duration,
    /// How long to keep a run, with its log and artifacts
    #[arg(long, default_value = "90d", value_name = "TIME", value_parser = Duration::parse)]
    pub keep_runs: Duration,
    /// Where developers reach the dashboard. Statuses on a forge and `nodewell login` link there
    #[arg(long, value_name = "URL", value_parser = Origin::parse)]
    pub public_url: Option<Origin>,
}

impl Flags {
    /// The repositories of the config file and of the command line.
    pub fn repos(&self, tables: &Tables) -> anyhow::Result<Vec<Repo>> {
        let mut repos = repos::from_tables(&tables.repo)?;
        for given in &self.repos {
            repos::find_or_add(&mut repos, given)?;
        }
        Ok(repos)
    }

    /// This applies if any repository is watched.
    pub fn check_trust(&self) -> anyhow::Result<()> {
        let is_exposed = self.pulls && self.executor.executor == ExecutorKind::Shell;
        anyhow::ensure!(
            !is_exposed || self.trust_pulls,
            "with the shell executor, `pulls` needs `trust_pulls` (--trust-pulls), since anyone who \
             can open a pull could read this aggregator's keys and secrets"
        );
        Ok(())
    }

    /// Gives `None` if there is no repository, since no executor is then needed.
    pub async fn settings(
        &self,
        tables: &Tables,
        state_dir: &Path,
    ) -> anyhow::Result<Option<Settings>> {
        let repos = self.repos(tables)?;
        if repos.is_empty() {
            return Ok(None);
        }
        for repo in &repos {
            repos::try_signing_key(repo).await?;
        }
        self.check_trust()?;
        let runs =
            self.executor.settings(tables, instance_id(state_dir)?, state_dir, state_dir).await?;
        runs.executor.watch_isolation(runs.default_image.as_deref());
        let key = link_key(state_dir)?;
        let links = self.public_url.clone().map(|Origin(public_url)| RunLinks { public_url, key });
        let Self { pulls, poll, retries: Retries(retries), keep_runs: keep, .. } = *self;
        Ok(Some(Settings {
            placement: tables.placement.clone(),
            runs,
            repos,
            pulls,
            trusts_pulls: self.trust_pulls,
            jobs: self.jobs.get().into(),
            poll,
            retries,
            keep,
            links,
        }))
    }
}
