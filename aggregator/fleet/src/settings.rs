//! `[fleet]` in the config file.

use std::path::Path;
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::kubernetes::KubernetesSettings;

/// Far enough for any setting, and near enough that no sum of times overflows.
pub(crate) const LONGEST_TIME: Duration = Duration::from_hours(24 * 3_660);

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
    pub(crate) kubernetes: Option<KubernetesSettings>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            left_grace: Duration::from_mins(15),
            ephemeral_expiry: Duration::from_mins(10),
            certificate_lifetime: Duration::from_hours(24 * 90),
            outliers: true,
            outlier_delay: Duration::from_mins(15),
            kubernetes: None,
        }
    }
}

impl Settings {
    /// Takes relative paths from the config file's folder.
    pub fn resolve_paths(&mut self, folder: &Path) {
        if let Some(path) = self.kubernetes.as_mut().and_then(|table| table.kubeconfig.as_mut()) {
            *path = folder.join(&path);
        }
    }
}

fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let text = String::deserialize(deserializer)?;
    humantime::parse_duration(&text)
        .ok()
        .filter(|time| (Duration::from_secs(1)..=LONGEST_TIME).contains(time))
        .ok_or_else(|| {
            Error::custom(format!("expected a time from \"1s\" to \"10y\", not {text:?}"))
        })
}

/// When something that an operator starts now, for this long, will end.
pub(crate) fn end_of(duration: Duration) -> crate::Result<jiff::Timestamp> {
    if duration.is_zero() || duration > LONGEST_TIME {
        return Err(crate::Error::Invalid("the time must be above zero and at most 10y".into()));
    }
    Ok(crate::event::now() + duration)
}
