//! Making and removing the Job and the NetworkPolicy of an attempt.

use std::sync::Arc;

use async_trait::async_trait;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{LimitRange, Pod};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use kube::api::{ListParams, Patch, PatchParams, PostParams};
use kube::{Api, ResourceExt};
use serde_json::json;

use super::affinity::NodeAffinity;
use super::cluster::Cluster;
use super::isolation_check::IsolationCheck;
use super::job::Template;
use super::network_policy::Egress;
use super::pod::PodSandbox;
use super::probe::Probe;
use super::quota::QuotaQueue;
use super::resources::PodResources;
use super::settings::PodSettings;
use super::start::{NotStarted, Wait};
use super::watch::Watcher;
use super::{helper, job, removal};
use crate::executor::container::{self, INSTANCE_LABEL, SANDBOX_LABEL};
use crate::executor::interface::{Executor, Sandbox};
use crate::executor::isolation::Isolation;
use crate::executor::plan::SandboxPlan;
use crate::executor::settings::SandboxSettings;
use crate::fault::Fault;
use crate::spec::{Progress, SandboxId, Size};

/// Parts of the API server's messages for a pod that breaks a LimitRange: a minimum or maximum, a
/// ratio, and a default limit under the request.
const LIMIT_RANGE_WORDS: [&str; 3] =
    [" usage per ", " ratio per ", "must be less than or equal to"];
const LIMIT_RANGE_ADVICE: &str = "the credential may not list limitranges, so the pod could not \
    be fitted to them; run `nodewell kubeconfig create` again";

pub struct KubernetesExecutor {
    cluster: Arc<Cluster>,
    instance: String,
    pod: PodSettings,
    sandbox: SandboxSettings,
    egress: Egress,
    isolation: IsolationCheck,
    queue: QuotaQueue,
    watcher: Watcher,
}

impl KubernetesExecutor {
    /// `instance` labels all that this aggregator makes, so that it never sweeps another's.
    pub fn new(
        cluster: Cluster,
        instance: String,
        pod: PodSettings,
        sandbox: SandboxSettings,
        egress: Egress,
    ) -> Self {
        let cluster = Arc::new(cluster);
        Self {
            watcher: Watcher::new(cluster.clone(), format!("{INSTANCE_LABEL}={instance}")),
            cluster,
            instance,
            pod,
            sandbox,
            egress,
            isolation: IsolationCheck::default(),
            queue: QuotaQueue::default(),
        }
    }

    /// Tests the isolation between two pods, which takes up to a minute or so.
    pub async fn check_isolation(&self, default_image: Option<&str>) -> Isolation {
        self.probe(default_image).run().await
    }

    fn probe(&self, default_image: Option<&str>) -> Probe {
        let image = self.egress.probe_image.as_deref().or(default_image).map(String::from);
        Probe { cluster: self.cluster.clone(), settings: self.usual_pod(), image }
    }

    fn usual_pod(&self) -> PodSettings {
        self.pod.with(&self.sandbox.sizes.default_size())
    }

    fn template<'a>(
        &'a self,
        plan: &'a SandboxPlan<'a>,
        ranges: &[LimitRange],
    ) -> Result<Template<'a>, Fault> {
        let size = plan.size_class(&self.sandbox.sizes)?;
        let pod = self.pod.with(&size);
        if !pod.is_within(&self.usual_pod()) {
            plan.keep_from_strangers("leaves the usual runtime class or nodes")?;
        }
        let (steps, services) = (size.of_steps(&plan.job.resources), plan.job.services.len());
        let resources = PodResources::new(steps, size.of_services(), services, ranges);
        let memory_allowed = resources.steps.memory_limit();
        plan.observer.progress(Progress::Sized(Size { memory_allowed, ..steps }));
        let labels = container::labels(&self.instance, plan);
        Ok(Template { plan, labels, size, pod, sandbox: &self.sandbox, resources })
    }

    async fn policy(&self, template: &Template<'_>) -> Result<NetworkPolicy, Fault> {
        let (plan, name) = (template.plan, template.plan.id);
        let (mut open, and_proxy) = match &self.sandbox.proxy {
            Some(proxy) => (proxy.addresses().await, " but the proxy"),
            None => (Vec::new(), ""),
        };
        let mut rules = format!("{}{and_proxy}", self.egress);
        let store = template.helper().map(|(it, _)| it);
        if let Some(it) = store {
            open.extend(it.addresses().await);
            rules += if and_proxy.is_empty() { " but the store" } else { " and the store" };
        }
        plan.log.note(match self.isolation() {
            Isolation::Enforced => format!("NetworkPolicy {name}: {rules}"),
            doubt => format!("NetworkPolicy {name} asks for {rules}. But {doubt}"),
        });
        let mut policy = self.egress.policy(name, &template.labels, &open)?;
        if let Some(egress) = policy.spec.as_mut().and_then(|spec| spec.egress.as_mut()) {
            egress.extend(store.and_then(helper::service_rule));
        }
        Ok(policy)
    }

    async fn start(&self, template: &Template<'_>) -> Result<PodSandbox, Fault> {
        let (plan, policy) = (template.plan, self.policy(template).await?);
        let mut wait = Wait::begin(self.queue.ticket());
        loop {
            wait.ticket.turn().await;
            match self.start_job(template, &policy, &mut wait).await {
                Ok(sandbox) => return Ok(sandbox),
                Err(NotStarted::Fault(fault)) => return Err(fault),
                Err(NotStarted::Outdated) => {
                    plan.log.note(
                        "the nodes that can take the run have changed, so the Job is made again",
                    );
                    self.remove(plan.id).await?;
                    wait.after_misplacement(plan).await?;
                }
                Err(NotStarted::NoRoom(full)) => {
                    wait.ticket.refused(&full);
                    self.remove(plan.id).await?;
                    wait.for_room(plan, full).await?;
                }
            }
        }
    }

    async fn start_job(
        &self,
        template: &Template<'_>,
        policy: &NetworkPolicy,
        wait: &mut Wait<'_>,
    ) -> Result<PodSandbox, NotStarted> {
        let (cluster, plan, name) = (&self.cluster, template.plan, template.plan.id.as_str());
        let latest =
            || NodeAffinity::new(plan.observer.placement(), &plan.job.needs, &template.pod);
        let affinity = latest()?.narrowed(wait.remakes);
        let (job, create) = (&template.manifest(&affinity)?, &PostParams::default());

        let apply = async |api: Api<NetworkPolicy>| api.create(create, policy).await;
        cluster.call("apply the NetworkPolicy", apply).await?;
        let job = cluster
            .call("create the Job", async |api: Api<Job>| api.create(create, job).await)
            .await?;
        let job_uid = job.uid().unwrap_or_default();
        let watch = self.watcher.of_job(&job_uid);

        // The Job owns the policy, so that both are deleted together even if this process never
        // comes back.
        let patch = &Patch::Merge(json!({"metadata": {"ownerReferences": [job::as_owner(&job)]}}));
        let adopt =
            async |api: Api<NetworkPolicy>| api.patch(name, &PatchParams::default(), patch).await;
        cluster.call("tie the NetworkPolicy to the Job", adopt).await?;

        let pod = wait.until_running(cluster, plan, &job_uid, &watch, &affinity, &latest).await?;
        let node = pod.spec.as_ref().and_then(|spec| spec.node_name.clone()).unwrap_or_default();
        plan.log.note(format_args!("running {} in Job {name} on node {node}", plan.image()?));
        Ok(PodSandbox {
            cluster: cluster.clone(),
            job: plan.id.clone(),
            name: pod.name_any(),
            paths: container::paths(plan),
            services: plan.job.services.clone(),
            watch,
            node,
            helper_parallel_parts: template.helper().map(|(_, parallel_parts)| parallel_parts),
        })
    }
}

#[async_trait]
impl Executor for KubernetesExecutor {
    async fn open(&self, plan: &SandboxPlan<'_>) -> Result<Box<dyn Sandbox>, Fault> {
        let ranges = self.cluster.limit_ranges().await?;
        let template = self.template(plan, ranges.as_deref().unwrap_or_default())?;
        let is_of_a_range = |it: &Fault| LIMIT_RANGE_WORDS.iter().any(|w| it.reason.contains(w));
        match self.start(&template).await {
            Ok(sandbox) => Ok(Box::new(sandbox)),
            Err(fault) if ranges.is_none() && is_of_a_range(&fault) => {
                Err(Fault::infrastructure(format!("{fault}; {LIMIT_RANGE_ADVICE}")))
            }
            Err(fault) => Err(fault),
        }
    }

    fn is_cluster(&self) -> bool {
        true
    }

    async fn remove(&self, id: &SandboxId) -> Result<(), Fault> {
        let removed = removal::remove(&self.cluster, id).await;
        self.queue.release(id);
        removed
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
