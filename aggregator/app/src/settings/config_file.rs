//! The config file: each flag of `serve` as a key, and tables for what has no flag.

use std::net::SocketAddr;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use bytesize::ByteSize;
use nodewell_base::{text_file, toml_file};
use nodewell_ci::PlacementPolicy;
use nodewell_runner::bucket::StoreSettings;
use nodewell_runner::executor::kubernetes::{Egress, PodSettings};
use nodewell_runner::executor::{RunProxy, SandboxSettings};
use nodewell_runner::spec::Sizes;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::executor::ExecutorKind;
use super::repos::{self, RepoTable};
use super::tables::Tables;
use super::values::{DiskFloor, Origin, Retries, Value};

/// A key that [`super::layers`] does not apply is dead code, and so does not build.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigFile {
    pub state_dir: Key<PathBuf>,
    pub listen: Key<SocketAddr>,
    pub tls_cert: Key<PathBuf>,
    pub tls_key: Key<PathBuf>,
    pub grpc_listen: Key<SocketAddr>,
    pub no_agent: Key<bool>,
    pub agent_node: Key<String>,
    pub agent_root: Key<PathBuf>,
    pub agent_policy: Key<PathBuf>,
    pub agent_expect: Key<PathBuf>,
    pub pulls: Key<bool>,
    pub trust_pulls: Key<bool>,
    pub jobs: Key<NonZeroU16>,
    pub poll: Key<Duration>,
    pub retries: Key<Retries>,
    pub drain_timeout: Key<Duration>,
    pub keep_runs: Key<Duration>,
    pub public_url: Key<Origin>,
    pub executor: Key<ExecutorKind>,
    pub kubeconfig: Key<PathBuf>,
    pub context: Key<String>,
    pub namespace: Key<String>,
    pub name: Key<String>,
    pub default_image: Key<String>,
    pub transfer_image: Key<String>,
    pub start_timeout: Key<Duration>,
    pub log_max: Key<ByteSize>,
    pub artifact_max: Key<ByteSize>,
    pub secrets: Key<PathBuf>,
    pub cache_max: Key<ByteSize>,
    pub cache_archive_max: Key<ByteSize>,
    pub cold_pulls: Key<bool>,
    pub disk_floor: Key<DiskFloor>,
    pub results_max: Key<ByteSize>,
    pub mirror_max: Key<ByteSize>,
    pub work_max: Key<ByteSize>,

    repo: Vec<RepoTable>,
    pod: PodSettings,
    sizes: Sizes,
    run_proxy: Option<RunProxy>,
    egress: Egress,
    store: Option<StoreSettings>,
    placement: PlacementPolicy,
    fleet: nodewell_fleet::Settings,
    group: Vec<nodewell_fleet::GroupSettings>,
    alerts: nodewell_fleet::AlertSettings,

    #[serde(skip)]
    pub folder: PathBuf,
    #[serde(skip)]
    cluster_keys: Vec<String>,
}

pub type Key<T> = Option<Scalar<T>>;

/// A string, a number or a boolean, which is read as its flag's value would be.
pub struct Scalar<T>(pub T);

impl<'de, T: Value> Deserialize<'de> for Scalar<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match toml::Value::deserialize(deserializer)? {
            toml::Value::String(text) => text,
            toml::Value::Integer(number) => number.to_string(),
            toml::Value::Float(number) => number.to_string(),
            toml::Value::Boolean(flag) => flag.to_string(),
            other => {
                return Err(Error::custom(format!(
                    "expected one value, found {}",
                    other.type_str()
                )));
            }
        };
        T::parse(&text).map(Self).map_err(Error::custom)
    }
}

impl ConfigFile {
    /// Reads the file that is named, else the one in systemd's directory, if there is one.
    pub fn find(named: Option<&Path>) -> anyhow::Result<Self> {
        let of_unit = std::env::var_os("CONFIGURATION_DIRECTORY")
            .map(|directory| Path::new(&directory).join("nodewell.toml"))
            .filter(|path| path.exists());
        named.or(of_unit.as_deref()).map_or_else(|| Ok(Self::default()), Self::read)
    }

    fn read(path: &Path) -> anyhow::Result<Self> {
        let text = text_file::read(path)?;
        let mut file: Self = toml_file::parse(path, &text)?;
        file.cluster_keys = cluster_keys(&toml_file::parse(path, &text)?);
        file.folder = path.parent().unwrap_or(Path::new("")).to_owned();
        file.repo.iter_mut().for_each(|repo| repo.resolve_paths(&file.folder));
        file.fleet.groups = std::mem::take(&mut file.group);
        file.fleet.resolve_paths(&file.folder);
        file.alerts.resolve_paths(&file.folder);
        file.store.iter_mut().for_each(|store| store.resolve_paths(&file.folder));
        repos::check(&file.repo).with_context(|| path.display().to_string())?;
        Ok(file)
    }

    pub fn into_tables(self) -> Tables {
        let sandbox = SandboxSettings { sizes: self.sizes, proxy: self.run_proxy };
        let Self { repo, pod, egress, store, placement, fleet, alerts, cluster_keys, .. } = self;
        Tables { repo, pod, sandbox, egress, store, placement, fleet, alerts, cluster_keys }
    }
}

/// Gives the keys of `[pod]`, `[egress]` and `[sizes]` that are set and need a cluster.
fn cluster_keys(file: &toml::Table) -> Vec<String> {
    let asks = |(key, value): &(&String, &toml::Value)| match value {
        // These keys only give a cluster's names for things, so they do no harm elsewhere.
        _ if matches!(key.as_str(), "node_label" | "gpu_resources") => false,
        toml::Value::Boolean(flag) => *flag,
        toml::Value::Array(list) => !list.is_empty(),
        toml::Value::Table(table) => !table.is_empty(),
        _ => true,
    };
    let keys_of = |table: &'static str| {
        let entries = file.get(table).and_then(toml::Value::as_table).into_iter().flatten();
        entries.filter(asks).map(move |(key, _)| format!("{table}.{key}"))
    };
    let sizes = file.get("sizes").and_then(toml::Value::as_table).into_iter().flatten();
    let of_sizes = sizes.flat_map(|(name, size)| {
        let keys = size.as_table().into_iter().flatten().filter(asks).map(|(key, _)| key);
        keys.filter(|key| matches!(key.as_str(), "runtime_class" | "node_selector" | "tolerations"))
            .map(move |key| format!("sizes.{name}.{key}"))
    });
    keys_of("pod").chain(keys_of("egress")).chain(of_sizes).collect()
}
