//! The Job of one attempt, with the operator's overlay.

use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::api::batch::v1::Job;
use nodewell_workflow::{Env, Service};
use serde_json::{Value, json};

use super::affinity::NodeAffinity;
use super::helper;
use super::resources::{self, PodResources};
use super::settings::PodSettings;
use crate::executor::container;
use crate::executor::interface::SCRATCH;
use crate::executor::plan::SandboxPlan;
use crate::executor::settings::SandboxSettings;
use crate::fault::Fault;
use crate::spec::{Helper, SandboxId, SizeClass};

pub const STEPS_CONTAINER: &str = "steps";
const SERVICE_PREFIX: &str = "service-";
/// Only a container's log shows that its image is for another architecture.
const TERMINATION_MESSAGE_POLICY: &str = "FallbackToLogsOnError";
const SECONDS_KEPT_AFTER_END: u32 = 30;

/// What all the Jobs of one attempt have in common.
pub struct Template<'a> {
    pub plan: &'a SandboxPlan<'a>,
    pub labels: BTreeMap<String, String>,
    pub size: SizeClass,
    /// The operator's pod settings, overridden by those of the size.
    pub pod: PodSettings,
    pub sandbox: &'a SandboxSettings,
    pub resources: PodResources,
}

impl Template<'_> {
    pub fn manifest(&self, affinity: &NodeAffinity) -> Result<Job, Fault> {
        let plan = self.plan;
        let mut annotations = container::descriptions(plan);
        annotations.extend(container::owned([
            ("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"),
            ("karpenter.sh/do-not-disrupt", "true"),
        ]));
        let mut volumes = vec![
            json!({"name": "workspace", "emptyDir": {}}),
            json!({"name": "scratch", "emptyDir": {}}),
        ];
        volumes.extend(plan.job.resources.shm().map(|size| {
            json!({"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": resources::bytes(size)}})
        }));
        let services = plan.job.services.iter().enumerate();
        let mut pod = self.pod.pod_spec();
        pod["initContainers"] = services.map(|(index, it)| self.sidecar(index, it)).collect();
        pod["containers"] = json!([self.steps()?]);
        pod["volumes"] = volumes.into();
        if let Some((it, _)) = self.helper() {
            helper::add(it, self.pod.container_security(), &mut pod);
        }
        affinity.apply(&mut pod);
        let metadata = json!({"labels": self.labels, "annotations": annotations});
        around(plan.id, metadata, pod, plan.lifetime)
    }

    /// The transfer helper and how many parts it may move at once, if the pod gets one.
    pub fn helper(&self) -> Option<(&Helper, usize)> {
        self.plan.helper.zip(helper::parallel_parts(self.resources.steps.memory_limit()))
    }

    fn steps(&self) -> Result<Value, Fault> {
        let plan = self.plan;
        let mounts = [
            json!({"name": "workspace", "mountPath": container::paths(plan).workspace()}),
            json!({"name": "scratch", "mountPath": format!("/{SCRATCH}")}),
        ];
        Ok(json!({
            "name": STEPS_CONTAINER,
            "image": plan.image()?,
            "command": container::first_command(plan).into_iter().map(literal).collect::<Value>(),
            "env": self.variables(&Env::new()),
            "stdin": true,
            "workingDir": "/",
            "resources": self.resources.steps.manifest(),
            "securityContext": self.pod.steps_security(&self.size),
            "volumeMounts": mounts.into_iter().chain(self.shm_mount()).collect::<Value>(),
            "terminationMessagePolicy": TERMINATION_MESSAGE_POLICY,
        }))
    }

    /// A native sidecar, so that the pod ends when the steps' container does.
    fn sidecar(&self, index: usize, service: &Service) -> Value {
        json!({
            "name": format!("{SERVICE_PREFIX}{index}"),
            "image": service.image,
            "args": service.command.iter().map(|word| literal(word)).collect::<Value>(),
            "restartPolicy": "Always",
            "env": self.variables(&service.env),
            "resources": self.resources.service.manifest(),
            "securityContext": self.pod.container_security(),
            "volumeMounts": self.shm_mount().into_iter().collect::<Value>(),
            "terminationMessagePolicy": TERMINATION_MESSAGE_POLICY,
        })
    }

    fn shm_mount(&self) -> Option<Value> {
        self.plan.job.resources.shm().map(|_| json!({"name": "shm", "mountPath": "/dev/shm"}))
    }

    fn variables(&self, own: &Env) -> Value {
        let variables = self.sandbox.variables(own).into_iter();
        variables.map(|(name, value)| json!({"name": name, "value": literal(&value)})).collect()
    }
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

/// The service that a container of the pod runs, if it is not the steps'.
pub fn service_of<'a>(services: &'a [Service], container: &str) -> Option<&'a Service> {
    services.get(container.strip_prefix(SERVICE_PREFIX)?.parse::<usize>().ok()?)
}

/// Kubernetes expands `$(NAME)` in commands and variables, and reads `$$` as `$`.
pub fn literal(text: &str) -> String {
    text.replace('$', "$$")
}
