//! `[fleet]`, `[[group]]` and `[alerts]` in the config file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nodewell_base::units;
use nodewell_proto::Grade;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::pattern::Pattern;

/// Far enough for any setting, and near enough that no sum of times overflows.
pub const MAX_TIME: Duration = Duration::from_hours(24 * 3_660);

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// How long a node that said goodbye may stay away before it is lost.
    #[serde(deserialize_with = "time")]
    pub left_grace: Duration,
    /// How long an ephemeral node is remembered once it is gone.
    #[serde(deserialize_with = "time")]
    pub ephemeral_expiry: Duration,
    #[serde(deserialize_with = "time")]
    pub certificate_lifetime: Duration,
    pub outliers: bool,
    /// How long a node must stand out, or cease to, before that counts.
    #[serde(deserialize_with = "time")]
    pub outlier_delay: Duration,
    /// Start although `fleet.sqlite` or the CA is gone from a state directory that was in use.
    pub accept_loss: bool,
    pub(crate) kubernetes: Option<KubernetesSettings>,
    /// Groups stand at the top level of the file, and not in `[fleet]`.
    #[serde(skip)]
    pub groups: Vec<GroupSettings>,
}

/// `[[group]]` in the config file.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GroupSettings {
    pub(crate) name: String,
    pub(crate) nodes: Vec<String>,
    pub(crate) policy: Option<PathBuf>,
    pub(crate) expect: Option<PathBuf>,
    #[serde(default)]
    pub(crate) labels: BTreeMap<String, String>,
    pub proof: Option<ProofSettings>,
}

/// The workflow that a node must pass.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProofSettings {
    pub repo: String,
    pub workflow: String,
    #[serde(default = "a_week", deserialize_with = "time")]
    pub every: Duration,
}

fn a_week() -> Duration {
    Duration::from_hours(24 * 7)
}

/// `[fleet.kubernetes]` in the config file. Its presence switches publishing on.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KubernetesSettings {
    /// The default is the pod's service account, and never the kubeconfig that runs use.
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub taint: bool,
    #[serde(deserialize_with = "percent")]
    pub max_tainted_percent: usize,
}

/// `[alerts]` in the config file.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AlertSettings {
    pub(crate) webhook: Vec<WebhookSettings>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebhookSettings {
    pub url: Option<String>,
    pub url_file: Option<PathBuf>,
    #[serde(default)]
    pub format: Format,
    pub token_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    #[serde(default)]
    pub groups: Vec<String>,
    #[serde(default)]
    pub grades: Vec<Severity>,
    #[serde(default)]
    pub checks: Vec<Pattern>,
}

/// A grade that alerts.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Warn,
    Fail,
}

impl Severity {
    pub fn grade(self) -> Grade {
        match self {
            Self::Warn => Grade::Warn,
            Self::Fail => Grade::Fail,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Json,
    Slack,
    Alertmanager,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            left_grace: Duration::from_mins(15),
            ephemeral_expiry: Duration::from_mins(10),
            certificate_lifetime: Duration::from_hours(24 * 90),
            outliers: true,
            outlier_delay: Duration::from_mins(15),
            accept_loss: false,
            kubernetes: None,
            groups: Vec::new(),
        }
    }
}

impl Settings {
    /// Takes relative paths from the config file's folder.
    pub fn resolve_paths(&mut self, folder: &Path) {
        let kubeconfig = self.kubernetes.iter_mut().map(|table| &mut table.kubeconfig);
        let files = self.groups.iter_mut().flat_map(|group| [&mut group.policy, &mut group.expect]);
        kubeconfig.chain(files).flatten().for_each(|path| *path = folder.join(&path));
    }
}

impl Default for KubernetesSettings {
    fn default() -> Self {
        Self { kubeconfig: None, context: None, taint: false, max_tainted_percent: 20 }
    }
}

impl AlertSettings {
    /// Takes relative paths from the config file's folder.
    pub fn resolve_paths(&mut self, folder: &Path) {
        let paths = self.webhook.iter_mut().flat_map(|webhook| {
            [&mut webhook.url_file, &mut webhook.token_file, &mut webhook.ca_file]
        });
        paths.flatten().for_each(|path| *path = folder.join(&path));
    }
}

fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let text = String::deserialize(deserializer)?;
    units::duration(&text, Duration::from_secs(1)..=MAX_TIME).map_err(D::Error::custom)
}

fn percent<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    let percent = Some(usize::deserialize(deserializer)?).filter(|&percent| percent <= 100);
    percent.ok_or_else(|| D::Error::custom("expected 0 to 100"))
}
