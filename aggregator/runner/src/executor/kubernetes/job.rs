//! The Job of one attempt, with the operator's overlay.

use std::collections::BTreeMap;
use std::time::Duration;

use bytesize::ByteSize;
use k8s_openapi::api::batch::v1::Job;
use nodewell_workflow::Service;
use serde_json::{Value, json};

use super::affinity::NodeAffinity;
use super::settings::PodSettings;
use crate::executor::container;
use crate::executor::interface::SCRATCH;
use crate::executor::plan::SandboxPlan;
use crate::fault::Fault;
use crate::spec::{SandboxId, Size};

pub const STEPS_CONTAINER: &str = "steps";
const SERVICE_PREFIX: &str = "service-";
const SECONDS_KEPT_AFTER_END: u32 = 30;

pub fn manifest(
    plan: &SandboxPlan<'_>,
    labels: &BTreeMap<String, String>,
    settings: &PodSettings,
    size: Size,
    affinity: &NodeAffinity,
) -> Result<Job, Fault> {
    let mut annotations = container::descriptions(plan);
    annotations.extend(container::owned([
        ("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"),
        ("karpenter.sh/do-not-disrupt", "true"),
    ]));
    let steps = json!({
        "name": STEPS_CONTAINER,
        "image": plan.image()?,
        "command": container::first_command(plan).into_iter().map(literal).collect::<Value>(),
        "stdin": true,
        "workingDir": "/",
        "resources": resources(size, 250, ByteSize::mib(512)),
        "securityContext": settings.container_security(),
        "volumeMounts": [
            {"name": "workspace", "mountPath": container::paths(plan).workspace()},
            {"name": "scratch", "mountPath": format!("/{SCRATCH}")},
        ],
    });
    let services = plan.job.services.iter().enumerate();
    let mut pod = settings.pod_spec();
    pod["initContainers"] = services.map(|(index, it)| sidecar(index, it, settings)).collect();
    pod["containers"] = json!([steps]);
    pod["volumes"] =
        json!([{"name": "workspace", "emptyDir": {}}, {"name": "scratch", "emptyDir": {}}]);
    affinity.apply(&mut pod);
    around(plan.id, json!({"labels": labels, "annotations": annotations}), pod, plan.lifetime)
}

/// The Job that runs a pod once. Both get the `metadata`.
pub fn around(
    id: &SandboxId,
    metadata: Value,
    pod: Value,
    lifetime: Duration,
) -> Result<Job, Fault> {
    let mut job = json!({
        "metadata": metadata,
        "spec": {
            "backoffLimit": 0,
            "podReplacementPolicy": "Failed",
            "activeDeadlineSeconds": lifetime.as_secs(),
            "ttlSecondsAfterFinished": SECONDS_KEPT_AFTER_END,
            "template": {"metadata": metadata, "spec": pod},
        },
    });
    job["metadata"]["name"] = id.as_str().into();
    serde_json::from_value(job).map_err(Fault::cannot("describe the Job"))
}

/// An entry of `ownerReferences`.
pub fn as_owner(job: &Job) -> Value {
    json!({"apiVersion": "batch/v1", "kind": "Job", "name": job.metadata.name, "uid": job.metadata.uid})
}

/// A native sidecar, so that the pod ends when the steps' container does.
fn sidecar(index: usize, service: &Service, settings: &PodSettings) -> Value {
    let env =
        service.env.iter().map(|(name, value)| json!({"name": name, "value": literal(value)}));
    json!({
        "name": format!("{SERVICE_PREFIX}{index}"),
        "image": service.image,
        "restartPolicy": "Always",
        "env": env.collect::<Value>(),
        "resources": resources(Size::default(), 50, ByteSize::mib(128)),
        "securityContext": settings.container_security(),
    })
}

/// The service that a container of the pod runs, if it is not the steps'.
pub fn service_of<'a>(services: &'a [Service], container: &str) -> Option<&'a Service> {
    services.get(container.strip_prefix(SERVICE_PREFIX)?.parse::<usize>().ok()?)
}

/// Kubernetes expands `$(NAME)` in commands and variables, and reads `$$` as `$`.
pub fn literal(text: &str) -> String {
    text.replace('$', "$$")
}

fn resources(size: Size, small_millicores: u32, small_memory: ByteSize) -> Value {
    let cpu = size.cpu.map(|cpu| format!("{}m", cpu.0));
    let mut resources = json!({
        "requests": {
            "cpu": cpu.clone().unwrap_or(format!("{small_millicores}m")),
            "memory": quantity(size.memory.unwrap_or(small_memory)),
            "ephemeral-storage": quantity(size.storage.unwrap_or(small_memory)),
        },
        "limits": {
            "memory": quantity(size.memory_limit()),
            "ephemeral-storage": quantity(size.storage_limit()),
        },
    });
    if let Some(cpu) = cpu {
        resources["limits"]["cpu"] = cpu.into();
    }
    resources
}

fn quantity(size: ByteSize) -> String {
    format!("{}Ki", size.as_u64().div_ceil(1024))
}
