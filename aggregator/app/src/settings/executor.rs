//! The flags that `serve` and `run` share, and the executor that they name.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use bytesize::ByteSize;
use clap::ValueEnum;
use nodewell_base::units;
use nodewell_ci::RunSettings;
use nodewell_runner::bucket::Bucket;
use nodewell_runner::executor::Executor;
use nodewell_runner::executor::docker::DockerExecutor;
use nodewell_runner::executor::kubernetes::{Cluster, ClusterChoice, KubernetesExecutor};
use nodewell_runner::executor::shell::ShellExecutor;
use nodewell_runner::spec::Limits;

use super::secrets;
use super::state_dir::instance_id;
use super::storage::StorageFlags;
use super::tables::Tables;
use super::values::Value;

const NO_CLUSTER_ADVICE: &str = "Runs are Kubernetes Jobs, so pass --kubeconfig FILE or set $KUBECONFIG. \
    With no cluster, choose --executor docker, or --executor shell, which isolates nothing";

/// The flags that `serve` and `run` share.
#[derive(Clone, clap::Args)]
pub struct ExecutorFlags {
    /// Where steps run. nodewell never falls back to another executor
    #[arg(long, value_enum, default_value = "kubernetes")]
    pub executor: ExecutorKind,
    #[command(flatten)]
    pub cluster: ClusterFlags,
    /// This aggregator's name in a workflow's `runners` [default: the host's name]
    #[arg(long)]
    pub name: Option<String>,
    /// The container image for a workflow that names none
    #[arg(long, value_name = "IMAGE")]
    pub default_image: Option<String>,
    /// The image of nodewell-transfer, which lets pods reach the config file's [store] directly
    #[arg(long, value_name = "IMAGE")]
    pub transfer_image: Option<String>,
    /// How long a container may take to start, including scheduling and the image pull
    #[arg(long, default_value = "10m", value_name = "TIME", value_parser = Duration::parse)]
    pub start_timeout: Duration,
    /// The most output to keep of one attempt
    #[arg(long, default_value = "256MiB", value_name = "SIZE", value_parser = units::size)]
    pub log_max: ByteSize,
    /// The most that one run's artifacts may take
    #[arg(long, default_value = "1GiB", value_name = "SIZE", value_parser = units::size)]
    pub artifact_max: ByteSize,
    /// The operator's secrets: a TOML file that only its owner and group can read
    #[arg(long, value_name = "FILE")]
    pub secrets: Option<PathBuf>,
    #[command(flatten)]
    pub storage: StorageFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ExecutorKind {
    /// A Job on the cluster of the kubeconfig
    Kubernetes,
    /// A container of this host's Docker engine
    Docker,
    /// Processes on this host, with no isolation
    Shell,
}

#[derive(Clone, clap::Args)]
pub struct ClusterFlags {
    /// The credential for the cluster
    /// [default: $KUBECONFIG, else ~/.kube/config, else the pod's service account]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
    /// The namespace of the runs [default: the context's]
    #[arg(long, value_name = "NAME")]
    pub namespace: Option<String>,
}

impl Value for ExecutorKind {
    fn parse(text: &str) -> Result<Self, String> {
        Self::from_str(text, false)
            .map_err(|_| format!("{text:?} is not one of kubernetes, docker, shell"))
    }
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
        let (sandbox, image) = (tables.sandbox.clone(), self.transfer_image.as_deref());
        let bucket = match &tables.store {
            Some(store) => Some(Bucket::new(store, state_dir, &instance_id(state_dir)?, image)?),
            None => None,
        };
        let executor: Arc<dyn Executor> = match self.executor {
            ExecutorKind::Shell => Arc::new(ShellExecutor::new(folder.join("work/shell"), sandbox)),
            ExecutorKind::Docker => Arc::new(DockerExecutor::connect(instance, sandbox).await?),
            ExecutorKind::Kubernetes => {
                let found = Cluster::find(&self.cluster.choice())
                    .await
                    .map_err(|fault| anyhow!("{fault}. {NO_CLUSTER_ADVICE}"))?;
                let cluster = found
                    .with_context(|| format!("there is no kubeconfig. {NO_CLUSTER_ADVICE}"))?;
                tracing::info!("runs are Jobs in the namespace {}", cluster.namespace());
                let (pod, egress) = (tables.pod.clone(), tables.egress.clone());
                Arc::new(KubernetesExecutor::new(cluster, instance, pod, sandbox, egress))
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
            bucket,
            caches: self.storage.caches(state_dir),
        })
    }
}
