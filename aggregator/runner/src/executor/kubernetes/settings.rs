//! The operator's settings for every pod.

use std::collections::BTreeMap;

use nodewell_workflow::Arch;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::spec::{SizeClass, Toleration};

pub const ARCH_LABEL: &str = "kubernetes.io/arch";
/// `packaging/image-builds/seccomp.json`, under the kubelet's `seccomp` folder.
const BUILD_PROFILE: &str = "nodewell/image-builds.json";
const NOBODY: u32 = 65534;
const MAX_LABEL_BYTES: usize = 63;

/// `[pod]` in the config file. No workflow can set any of it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PodSettings {
    restricted: bool,
    user: Option<u32>,
    groups: Vec<u32>,
    node_selector: BTreeMap<String, String>,
    tolerations: Vec<Toleration>,
    runtime_class: Option<String>,
    pull_secrets: Vec<String>,
    #[serde(deserialize_with = "arch")]
    default_arch: Option<Arch>,
    pub(super) node_label: Option<QualifiedName>,
    /// The device plugin's resource name for each GPU driver.
    pub(super) gpu_resources: BTreeMap<String, QualifiedName>,
}

fn arch<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Arch>, D::Error> {
    let text = String::deserialize(from)?;
    let unknown = |_| Error::custom(format!("{text:?} is not an architecture, such as \"amd64\""));
    text.parse().map(Some).map_err(unknown)
}

impl PodSettings {
    /// These settings, overridden by those of a size.
    pub(super) fn with(&self, size: &SizeClass) -> Self {
        let mut settings = self.clone();
        settings.runtime_class = size.runtime_class.clone().or(settings.runtime_class);
        settings.node_selector.extend(size.node_selector.clone());
        settings.tolerations.extend(size.tolerations.clone());
        settings
    }

    /// Whether a pod stays in the runtime, and on the nodes, to which `usual` keeps it.
    pub(super) fn is_within(&self, usual: &Self) -> bool {
        (usual.runtime_class.is_none() || usual.runtime_class == self.runtime_class)
            && usual.node_selector.iter().all(|(key, it)| self.node_selector.get(key) == Some(it))
    }

    /// The architecture for a workflow that names none.
    pub(super) fn default_arch(&self) -> Option<Arch> {
        self.default_arch.filter(|_| !self.node_selector.contains_key(ARCH_LABEL))
    }

    /// A confined pod, with no container yet.
    pub(super) fn pod_spec(&self) -> Value {
        let user = self.user.or(self.restricted.then_some(NOBODY));
        json!({
            "restartPolicy": "Never",
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "terminationGracePeriodSeconds": 2,
            "securityContext": {
                "seccompProfile": {"type": "RuntimeDefault"},
                "runAsNonRoot": self.restricted.then_some(true),
                "runAsUser": user,
                "runAsGroup": user,
                "supplementalGroups": self.groups,
            },
            "nodeSelector": self.node_selector,
            "tolerations": self.tolerations,
            "runtimeClassName": self.runtime_class,
            "imagePullSecrets": self.pull_secrets.iter().map(|name| json!({"name": name})).collect::<Value>(),
        })
    }

    pub(super) fn container_security(&self) -> Value {
        let capabilities = self.restricted.then(|| json!({"drop": ["ALL"]}));
        json!({"allowPrivilegeEscalation": false, "capabilities": capabilities})
    }

    /// A profile on the node still fits Pod Security `baseline`, as no added capability would.
    pub(super) fn steps_security(&self, size: &SizeClass) -> Value {
        let on_node = |name: &str| json!({"type": "Localhost", "localhostProfile": name});
        let mut security = self.container_security();
        security["seccompProfile"] = size.image_builds.then(|| on_node(BUILD_PROFILE)).into();
        security["appArmorProfile"] = size.apparmor_profile.as_deref().map(on_node).into();
        security
    }
}

/// A label's key or a resource's name.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct QualifiedName(pub String);

impl TryFrom<String> for QualifiedName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (domain, name) = text.split_once('/').unwrap_or(("a", &text));
        if domain.split('.').all(is_label_value) && is_label_value(name) {
            return Ok(Self(text));
        }
        Err(format!("{text:?} is not a Kubernetes name, such as \"example.com/name\""))
    }
}

pub fn is_label_value(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    text.len() <= MAX_LABEL_BYTES
        && text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.chars().all(|c| is_plain(c) || matches!(c, '-' | '_' | '.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_may_narrow_the_usual_pod_and_is_seen_to_leave_it() {
        let usual: PodSettings =
            toml::from_str("runtime_class = 'gvisor'\nnode_selector = {pool = 'ci'}").unwrap();
        let is_within = |size| usual.with(&toml::from_str(size).unwrap()).is_within(&usual);
        assert!(is_within("cpu = 8\nnode_selector = {disk = 'fast'}"));
        assert!(!is_within("runtime_class = 'nvidia'"));
        assert!(!is_within("node_selector = {pool = 'release'}"));
    }
}
