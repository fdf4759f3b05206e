//! What the operator lays over each pod.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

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
    pub(super) node_label: Option<QualifiedName>,
    /// By driver.
    pub(super) gpu_resources: BTreeMap<String, QualifiedName>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Toleration {
    key: Option<String>,
    operator: Option<Operator>,
    value: Option<String>,
    effect: Option<Effect>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
enum Operator {
    Equal,
    Exists,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
enum Effect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

impl PodSettings {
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
