//! The flags of `serve` about runs.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use nodewell_ci::{Repo, RunLinks, Settings};

use super::executor::{ExecutorFlags, ExecutorKind};
use super::keys::link_key;
use super::repos;
use super::tables::Tables;
use super::values::{public_url, time};

#[derive(clap::Args)]
#[group(id = "runs")]
pub struct Flags {
    /// Repositories to watch: anything that `git clone` takes
    #[arg(value_name = "REPO")]
    repos: Vec<String>,
    #[command(flatten)]
    pub executor: ExecutorFlags,
    /// Run pulls too, and offer the merge queue
    #[arg(long)]
    pulls: bool,
    /// Allow --pulls with the shell executor, where a pull can do all that the aggregator can
    #[arg(long)]
    trust_pulls: bool,
    /// How many runs may go on at once
    #[arg(long, default_value = "8", value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: u16,
    /// How often to look for new commits
    #[arg(long, default_value = "15s", value_name = "TIME", value_parser = time)]
    poll: Duration,
    /// How often to try again after an error that is not the code's
    #[arg(long, default_value = "2", value_name = "N", value_parser = clap::value_parser!(u32).range(..=100))]
    retries: u32,
    /// How long started runs may take to finish after SIGTERM
    #[arg(long, default_value = "14m", value_name = "TIME", value_parser = time)]
    pub drain_timeout: Duration,
    /// How long to keep a run, with its log and artifacts
    #[arg(long, default_value = "90d", value_name = "TIME", value_parser = time)]
    keep_runs: Duration,
    /// Where developers reach the dashboard. A status on a forge links to its run there
    #[arg(long, value_name = "URL", value_parser = public_url)]
    public_url: Option<String>,
}

impl Flags {
    /// Those of the config file, and those of the command line.
    pub fn repos(&self, tables: &Tables) -> anyhow::Result<Vec<Repo>> {
        let mut repos = repos::from_tables(&tables.repo)?;
        for given in &self.repos {
            repos::find_or_add(&mut repos, given)?;
        }
        Ok(repos)
    }

    /// `None` with no repository, when no executor is needed.
    pub async fn settings(
        &self,
        tables: &Tables,
        state_dir: &Path,
    ) -> anyhow::Result<Option<Settings>> {
        let repos = self.repos(tables)?;
        if repos.is_empty() {
            return Ok(None);
        }
        let is_exposed = self.pulls && matches!(self.executor.executor, ExecutorKind::Shell);
        anyhow::ensure!(!is_exposed || self.trust_pulls, "{UNTRUSTED_PULLS}");
        let runs =
            self.executor.settings(tables, instance_id(state_dir)?, state_dir, state_dir).await?;
        let key = link_key(state_dir)?;
        let links = self.public_url.clone().map(|public_url| RunLinks { public_url, key });
        let Self { pulls, poll, retries, keep_runs: keep, .. } = *self;
        Ok(Some(Settings {
            placement: tables.placement.clone(),
            runs,
            repos,
            pulls,
            jobs: self.jobs.into(),
            poll,
            retries,
            keep,
            links,
        }))
    }
}

const UNTRUSTED_PULLS: &str = "with --executor shell, anyone who can open a pull could read this \
    aggregator's keys and secrets. Choose another executor, or pass --trust-pulls";

/// Tells this state directory's Jobs and containers from those of other aggregators.
fn instance_id(state_dir: &Path) -> anyhow::Result<String> {
    let path = state_dir.join("instance");
    let stored = std::fs::read_to_string(&path).unwrap_or_default();
    if !stored.trim().is_empty() {
        return Ok(stored.trim().to_owned());
    }
    let id = nodewell_base::random_id(12);
    std::fs::File::create(&path)
        .and_then(|mut file| writeln!(file, "{id}").and_then(|()| file.sync_all()))
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(id)
}
