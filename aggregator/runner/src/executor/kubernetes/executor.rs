//! Making and removing the Job and the NetworkPolicy of an attempt.

use std::sync::Arc;

use async_trait::async_trait;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use kube::api::{ListParams, Patch, PatchParams, PostParams};
use kube::{Api, ResourceExt};
use serde_json::json;

use super::affinity::NodeAffinity;
use super::cluster::Cluster;
use super::isolation_check::IsolationCheck;
use super::network_policy::Egress;
use super::pod::{PodSandbox, PodWatch};
use super::probe::Probe;
use super::settings::PodSettings;
use super::start::Wait;
use super::{job, removal};
use crate::executor::container::{self, INSTANCE_LABEL, SANDBOX_LABEL};
use crate::executor::interface::{Executor, Sandbox};
use crate::executor::isolation::Isolation;
use crate::executor::plan::SandboxPlan;
use crate::fault::Fault;
use crate::spec::{SandboxId, Size, Sizes};

pub struct KubernetesExecutor {
    cluster: Arc<Cluster>,
    instance: String,
    pod: PodSettings,
    sizes: Sizes,
    egress: Egress,
    isolation: IsolationCheck,
}

impl KubernetesExecutor {
    /// `instance` labels all that this aggregator makes, so that it never sweeps another's.
    pub fn new(
        cluster: Cluster,
        instance: String,
        pod: PodSettings,
        sizes: Sizes,
        egress: Egress,
    ) -> Self {
        Self {
            cluster: Arc::new(cluster),
            instance,
            pod,
            sizes,
            egress,
            isolation: IsolationCheck::default(),
        }
    }

    /// Tries it between two pods, which takes up to a minute or so.
    pub async fn check_isolation(&self, default_image: Option<&str>) -> Isolation {
        self.probe(default_image).run().await
    }

    fn probe(&self, default_image: Option<&str>) -> Probe {
        let image = self.egress.probe_image.as_deref().or(default_image).map(String::from);
        Probe { cluster: self.cluster.clone(), settings: self.pod.clone(), image }
    }

    /// `None` if the Job has been overtaken by a change in the nodes' health.
    async fn start_job(
        &self,
        plan: &SandboxPlan<'_>,
        size: Size,
        wait: &mut Wait,
    ) -> Result<Option<PodSandbox>, Fault> {
        let (cluster, name) = (&self.cluster, plan.id.as_str());
        let labels = container::labels(&self.instance, plan);
        let latest = || NodeAffinity::new(plan.observer.placement(), &plan.job.needs, &self.pod);
        let affinity = latest()?;
        let job = job::manifest(plan, &labels, &self.pod, size, &affinity)?;
        let policy = self.egress.policy(plan.id, &labels)?;
        let create = &PostParams::default();

        let (job, policy) = (&job, &policy);
        let apply = async |api: Api<NetworkPolicy>| api.create(create, policy).await;
        cluster.call("apply the NetworkPolicy", apply).await?;
        plan.log.note(match self.isolation() {
            Isolation::Enforced => format!("NetworkPolicy {name}: {}", self.egress),
            doubt => format!("NetworkPolicy {name} asks for {}. But {doubt}", self.egress),
        });
        let watch = PodWatch::start(cluster.clone(), plan.id);
        let job = cluster
            .call("create the Job", async |api: Api<Job>| api.create(create, job).await)
            .await?;
        let job_uid = job.uid().unwrap_or_default();

        // So that the policy goes with the Job even if this process never comes back.
        let patch = &Patch::Merge(json!({"metadata": {"ownerReferences": [job::as_owner(&job)]}}));
        let adopt =
            async |api: Api<NetworkPolicy>| api.patch(name, &PatchParams::default(), patch).await;
        cluster.call("tie the NetworkPolicy to the Job", adopt).await?;

        let running = wait.until_running(cluster, plan, &job_uid, &watch, &affinity, &latest);
        let Some(pod) = running.await? else { return Ok(None) };
        let node = pod.spec.as_ref().and_then(|spec| spec.node_name.clone()).unwrap_or_default();
        plan.log.note(format_args!("running {} in Job {name} on node {node}", plan.image()?));
        Ok(Some(PodSandbox {
            cluster: cluster.clone(),
            job: plan.id.clone(),
            name: pod.name_any(),
            paths: container::paths(plan),
            services: plan.job.services.clone(),
            watch,
            node,
        }))
    }
}

#[async_trait]
impl Executor for KubernetesExecutor {
    async fn open(&self, plan: &SandboxPlan<'_>) -> Result<Box<dyn Sandbox>, Fault> {
        let (size, mut wait) = (plan.container_size(&self.sizes)?, Wait::begin());
        loop {
            if let Some(sandbox) = self.start_job(plan, size, &mut wait).await? {
                return Ok(Box::new(sandbox));
            }
            plan.log.note("the nodes that are fit for it have changed, so the Job is made again");
            self.remove(plan.id).await?;
        }
    }

    fn is_cluster(&self) -> bool {
        true
    }

    async fn remove(&self, id: &SandboxId) -> Result<(), Fault> {
        removal::remove(&self.cluster, id).await
    }

    async fn list(&self) -> Result<Vec<SandboxId>, Fault> {
        let ours = &ListParams::default().labels(&format!("{INSTANCE_LABEL}={}", self.instance));
        let cluster = &self.cluster;
        let jobs =
            cluster.call("list Jobs", async |api: Api<Job>| api.list_metadata(ours).await).await?;
        let pods =
            cluster.call("list pods", async |api: Api<Pod>| api.list_metadata(ours).await).await?;
        // A credential that may not touch policies must fail its runs, not hold them.
        let policies = async |api: Api<NetworkPolicy>| api.list_metadata(ours).await;
        let policies = cluster.call("list NetworkPolicies", policies).await;
        let labels = (jobs.iter().map(ResourceExt::labels))
            .chain(pods.iter().map(ResourceExt::labels))
            .chain(policies.iter().flatten().map(ResourceExt::labels));
        Ok(labels.filter_map(|labels| labels.get(SANDBOX_LABEL).cloned().map(SandboxId)).collect())
    }

    fn watch_isolation(&self, default_image: Option<&str>) {
        self.isolation.start(self.probe(default_image));
    }

    fn isolation(&self) -> Isolation {
        self.isolation.latest()
    }

    async fn credential_expiry(&self) -> Option<jiff::Timestamp> {
        self.cluster.token_expiry().await
    }
}
