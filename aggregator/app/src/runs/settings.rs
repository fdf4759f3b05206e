//! The flags about runs, and the executor that they name.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use bytesize::ByteSize;
use nodewell_ci::{Repo, RunLinks, RunSettings, Settings};
use nodewell_runner::attempt::Limits;
use nodewell_runner::executor::Executor;
use nodewell_runner::executor::docker::DockerExecutor;
use nodewell_runner::executor::kubernetes::{Cluster, ClusterChoice, KubernetesExecutor};
use nodewell_runner::executor::shell::ShellExecutor;
use nodewell_runner::units;

use super::storage::StorageFlags;
use super::{repos, secrets};
use crate::config::Tables;
use crate::http;

/// The flags of `serve`.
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
    #[arg(long, value_name = "URL", value_parser = http::public_url)]
    public_url: Option<String>,
}

/// The flags that `serve` and `run` share.
#[derive(clap::Args)]
pub struct ExecutorFlags {
    /// Where steps run. No other is ever chosen for you
    #[arg(long, value_enum, default_value = "kubernetes")]
    pub executor: ExecutorKind,
    #[command(flatten)]
    pub cluster: ClusterFlags,
    /// This aggregator's name in a workflow's `runners` [default: the host's name]
    #[arg(long)]
    name: Option<String>,
    /// The image of a workflow that names none
    #[arg(long, value_name = "IMAGE")]
    default_image: Option<String>,
    /// How long a container may take to start, with scheduling and pulling
    #[arg(long, default_value = "10m", value_name = "TIME", value_parser = time)]
    start_timeout: Duration,
    /// The most output to keep of one attempt
    #[arg(long, default_value = "256MiB", value_name = "SIZE", value_parser = units::size)]
    log_max: ByteSize,
    /// The most that one run's artifacts may take
    #[arg(long, default_value = "1GiB", value_name = "SIZE", value_parser = units::size)]
    artifact_max: ByteSize,
    /// The operator's secrets: a TOML file that only its owner and group can read
    #[arg(long, value_name = "FILE")]
    pub secrets: Option<PathBuf>,
    #[command(flatten)]
    pub storage: StorageFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ExecutorKind {
    /// A Job on the cluster of the kubeconfig
    Kubernetes,
    /// A container of this host's Docker engine
    Docker,
    /// Processes on this host, with no isolation
    Shell,
}

#[derive(clap::Args)]
pub struct ClusterFlags {
    /// The credential for the cluster [default: $KUBECONFIG, else ~/.kube/config, else the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The namespace of the runs [default: the context's]
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
}

pub fn time(text: &str) -> Result<Duration, String> {
    let longest = Duration::from_secs(100 * 365 * 86_400);
    let time =
        humantime::parse_duration(text).ok().filter(|time| !time.is_zero() && *time < longest);
    time.ok_or_else(|| {
        "expected a time above zero with its unit, such as 15s, 10m or 2h".to_owned()
    })
}

impl ClusterFlags {
    pub fn choice(&self) -> ClusterChoice {
        ClusterChoice {
            kubeconfig: self.kubeconfig.clone(),
            context: self.context.clone(),
            namespace: self.namespace.clone(),
        }
    }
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
        let key = http::link_key(state_dir)?;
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

impl ExecutorFlags {
    /// `instance` labels what the executor makes, and the shell executor works under `folder`.
    pub async fn settings(
        &self,
        tables: &Tables,
        instance: String,
        state_dir: &Path,
        folder: &Path,
    ) -> anyhow::Result<RunSettings> {
        let secrets = secrets::sources(self.secrets.as_deref(), state_dir)?;
        let sizes = tables.sizes.clone();
        let executor: Arc<dyn Executor> = match self.executor {
            ExecutorKind::Shell => Arc::new(ShellExecutor::new(folder.join("work/shell"))),
            ExecutorKind::Docker => Arc::new(DockerExecutor::connect(instance, sizes).await?),
            ExecutorKind::Kubernetes => {
                let found = Cluster::find(&self.cluster.choice())
                    .await
                    .map_err(|fault| anyhow!("{fault}. {NO_CLUSTER_ADVICE}"))?;
                let cluster = found
                    .with_context(|| format!("there is no kubeconfig. {NO_CLUSTER_ADVICE}"))?;
                tracing::info!("runs are Jobs in the namespace {}", cluster.namespace());
                let (pod, egress) = (tables.pod.clone(), tables.egress.clone());
                Arc::new(KubernetesExecutor {
                    cluster: Arc::new(cluster),
                    instance,
                    pod,
                    sizes,
                    egress,
                })
            }
        };
        let host =
            nodewell_agent::monitor::host_name(None).unwrap_or_else(|| "localhost".to_owned());
        Ok(RunSettings {
            name: self.name.clone().unwrap_or_else(|| host.clone()),
            host,
            executor,
            default_image: self.default_image.clone(),
            limits: Limits {
                start_timeout: self.start_timeout,
                log: self.log_max,
                artifacts: self.artifact_max,
                results: self.storage.results_max,
                work: self.storage.work_max,
                mirror: self.storage.mirror_max,
            },
            secrets,
            caches: self.storage.caches(state_dir),
        })
    }
}

const UNTRUSTED_PULLS: &str = "with --executor shell, anyone who can open a pull could read this \
    aggregator's keys and secrets. Choose another executor, or pass --trust-pulls";

const NO_CLUSTER_ADVICE: &str = "Runs are Kubernetes Jobs, so pass --kubeconfig FILE or set $KUBECONFIG. \
    With no cluster, choose --executor docker, or --executor shell, which isolates nothing";

/// Tells this state directory's Jobs and containers from those of other aggregators.
fn instance_id(state_dir: &Path) -> anyhow::Result<String> {
    let path = state_dir.join("instance");
    let stored = std::fs::read_to_string(&path).unwrap_or_default();
    if !stored.trim().is_empty() {
        return Ok(stored.trim().to_owned());
    }
    let id = nodewell_runner::random_id(12);
    std::fs::File::create(&path)
        .and_then(|mut file| writeln!(file, "{id}").and_then(|()| file.sync_all()))
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(id)
}
