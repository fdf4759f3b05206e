//! Waiting for a Job's pod to run, and saying why it does not.

use std::time::{Duration, Instant};

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Event, Pod};
use kube::api::{Api, ListParams};

use super::affinity::NodeAffinity;
use super::cluster::Cluster;
use super::pod::{PodWatch, explain_deletion};
use super::pod_state::{self, Start};
use crate::executor::plan::SandboxPlan;
use crate::fault::{Fault, FaultKind};
use crate::spec::{Obstacle, Progress};

/// How often the Job is looked at while its pod is silent. The first look comes no sooner either,
/// since a refusal in the first moments may only be a quota's write conflict.
const LOOK_INTERVAL: Duration = Duration::from_secs(4);

/// One attempt's wait, which may take in several Jobs.
pub struct Wait {
    started: Instant,
    /// How long a pod that waits for a node is left alone. It doubles, since a new pod loses its
    /// place with the scheduler and with an autoscaler.
    grace: Duration,
}

impl Wait {
    pub fn begin() -> Self {
        Self { started: Instant::now(), grace: LOOK_INTERVAL }
    }

    /// `None` if `latest` now gives what makes the Job's own `affinity` out of date.
    pub async fn until_running(
        &mut self,
        cluster: &Cluster,
        plan: &SandboxPlan<'_>,
        job_uid: &str,
        watch: &PodWatch,
        affinity: &NodeAffinity,
        latest: &(dyn Fn() -> Result<NodeAffinity, Fault> + Sync),
    ) -> Result<Option<Pod>, Fault> {
        let (made, mut changes) = (Instant::now(), watch.subscribe());
        let mut told: Option<Obstacle> = None;
        loop {
            let pod = changes.borrow_and_update().clone();
            let time_left = plan.start_timeout.checked_sub(self.started.elapsed());
            if let Some(pod) = &pod {
                let node = pod.spec.as_ref().and_then(|spec| spec.node_name.as_deref());
                let latest = latest()?;
                let is_due = node.is_some() || made.elapsed() >= self.grace;
                if is_due && time_left.is_some() && affinity.is_outdated(&latest, node) {
                    self.grace = self.grace.saturating_mul(2);
                    return Ok(None);
                }
                if let Some(node) = node {
                    plan.observer.progress(Progress::Assigned(node));
                    told.take_if(|it| it.is_need);
                }
                match pod_state::start(pod, plan)? {
                    _ if pod.metadata.deletion_timestamp.is_some() => {
                        return Err(explain_deletion(cluster, plan.id).await);
                    }
                    Start::Running => return Ok(Some(pod.clone())),
                    Start::Waiting(Some(refusal)) if node.is_none() => {
                        plan.tell(&mut told, latest.explain(&plan.job.needs, &refusal));
                    }
                    Start::Waiting(Some(reason)) => plan.tell(&mut told, reason.into()),
                    Start::Waiting(None) => {}
                }
            }
            let Some(left) = time_left else {
                let unknown = || "its image may still be on its way".to_owned().into();
                return Err(told.unwrap_or_else(unknown).fault("the pod", plan.start_timeout));
            };
            if tokio::time::timeout(left.min(LOOK_INTERVAL), changes.changed()).await.is_err() {
                match look_at_job(cluster, plan, job_uid, pod.is_some()).await {
                    Ok(Some(fault)) => return Err(fault),
                    Ok(None) => {}
                    Err(fault) if fault.kind == FaultKind::Credential => return Err(fault),
                    // The API server may be back before the time is up.
                    Err(fault) => plan.tell(&mut told, fault.reason.into()),
                }
            }
        }
    }
}

/// A Job whose pod is refused gets no pod and no condition, only an event.
async fn look_at_job(
    cluster: &Cluster,
    plan: &SandboxPlan<'_>,
    job_uid: &str,
    has_pod: bool,
) -> Result<Option<Fault>, Fault> {
    let name = plan.id.as_str();
    if cluster.call("read the Job", async |api: Api<Job>| api.get_opt(name).await).await?.is_none()
    {
        return Ok(Some(Fault::infrastructure(format!("the Job {name} was deleted"))));
    }
    if has_pod {
        return Ok(None);
    }
    let refusals =
        &ListParams::default().fields(&format!("involvedObject.uid={job_uid},reason=FailedCreate"));
    let events =
        cluster.call("list events", async |api: Api<Event>| api.list(refusals).await).await?;
    let refusal = events.into_iter().rev().find_map(|event| event.message);
    Ok(refusal.map(|words| Fault::infrastructure(format!("the cluster refused the pod: {words}"))))
}
