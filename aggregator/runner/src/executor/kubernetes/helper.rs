//! Bringing the transfer helper into a pod, and letting that pod reach the store.

use bytesize::ByteSize;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::networking::v1::NetworkPolicyEgressRule;
use serde_json::{Value, json};

use crate::fault::{Fault, Sign};
use crate::spec::Helper;

/// The name of both the init container and the volume.
pub const NAME: &str = "transfer";
/// Each part in flight takes up to 24 MiB.
const MEMORY_PER_PART: ByteSize = ByteSize::mib(64);
const MIN_PARALLEL_PARTS: u64 = 2;
const MAX_PARALLEL_PARTS: u64 = 8;

/// Adds to a pod's spec, whose first container is the steps'. The init container copies its
/// resources, so the pod takes no more of a node or a quota.
pub fn add(helper: &Helper, security: Value, pod: &mut Value) {
    let mut container = json!({
        "name": NAME,
        "image": helper.image,
        // A name with no registry must not be looked up in a public one.
        "imagePullPolicy": if helper.image.contains('/') { "IfNotPresent" } else { "Never" },
        "args": ["install", Helper::PROGRAM],
        "resources": pod["containers"][0]["resources"],
        "securityContext": security,
        "volumeMounts": [{"name": NAME, "mountPath": Helper::FOLDER}],
        "terminationMessagePolicy": "FallbackToLogsOnError",
    });
    container["securityContext"]["readOnlyRootFilesystem"] = true.into();
    let mount = json!({"name": NAME, "mountPath": Helper::FOLDER, "readOnly": true});
    for (list, item) in [
        ("/initContainers", container),
        ("/volumes", json!({"name": NAME, "emptyDir": {}})),
        ("/containers/0/volumeMounts", mount),
    ] {
        if let Some(list) = pod.pointer_mut(list).and_then(Value::as_array_mut) {
            list.insert(0, item);
        }
    }
}

/// How many parts the helper may move at once. `None` if it might take so much of the limit that
/// the container is killed.
pub fn parallel_parts(memory_limit: Option<ByteSize>) -> Option<usize> {
    let parallel_parts = memory_limit
        .map_or(MAX_PARALLEL_PARTS, |it| it.0 / MEMORY_PER_PART.0)
        .min(MAX_PARALLEL_PARTS);
    (parallel_parts >= MIN_PARALLEL_PARTS).then_some(parallel_parts as usize)
}

/// Why the pod will not get its helper soon.
pub fn failure(pod: &Pod) -> Option<Fault> {
    let mut statuses = pod.status.as_ref()?.init_container_statuses.iter().flatten();
    let status = statuses.find(|status| status.name == NAME)?;
    let state = status.state.as_ref().filter(|_| pod.metadata.deletion_timestamp.is_none())?;
    let is_stuck = |reason: &str| !matches!(reason, "PodInitializing" | "ContainerCreating");
    let (reason, message) = match (&state.terminated, &state.waiting) {
        (Some(ended), _) if ended.exit_code != 0 => (&ended.reason, &ended.message),
        (_, Some(it)) if it.reason.as_deref().is_some_and(is_stuck) => (&it.reason, &it.message),
        _ => return None,
    };
    let why = message.as_deref().or(reason.as_deref()).unwrap_or_default();
    let reason = format!("the --transfer-image {} does not start: {why}", status.image);
    Some(Fault::infrastructure(reason).with(Sign::NoHelper))
}

/// The egress rule for a store in the cluster. A policy matches the pods behind a Service, not the
/// Service's address.
pub fn service_rule(helper: &Helper) -> Option<NetworkPolicyEgressRule> {
    let labels: Vec<_> = helper.endpoint.host()?.split('.').collect();
    let [_, namespace, "svc", ..] = labels[..] else { return None };
    let selector = json!({"matchLabels": {"kubernetes.io/metadata.name": namespace}});
    let ports = [json!({"protocol": "TCP", "port": helper.port()})];
    serde_json::from_value(json!({"to": [{"namespaceSelector": selector}], "ports": ports})).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_in_the_cluster_is_opened_by_its_namespace_and_port() {
        let rule = |endpoint: &str| {
            json!(service_rule(&Helper {
                image: String::new(),
                endpoint: endpoint.parse().unwrap()
            }))
        };
        let to =
            json!([{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "s3"}}}]);
        let expected = json!({"to": to, "ports": [{"protocol": "TCP", "port": 9000}]});
        assert_eq!(rule("http://minio.s3.svc.cluster.local:9000"), expected);
        assert_eq!(rule("https://s3.eu-west-1.amazonaws.com"), Value::Null);
    }
}
