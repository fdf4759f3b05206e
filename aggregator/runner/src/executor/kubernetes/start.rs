//! Waiting for a Job's pod to run, and saying why it does not.

use std::time::{Duration, Instant};

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Event, Pod};
use kube::api::{Api, ListParams};

use super::cluster::Cluster;
use super::pod::{PodWatch, explain_deletion};
use super::pod_state::{self, Start};
use crate::executor::SandboxPlan;
use crate::units::show_duration;
use crate::{Fault, FaultKind};

/// How often the Job is looked at while its pod is silent. The first look comes no sooner either,
/// since a refusal in the first moments may only be a quota's write conflict.
const LOOK_INTERVAL: Duration = Duration::from_secs(4);

pub async fn wait_until_running(
    cluster: &Cluster,
    plan: &SandboxPlan<'_>,
    job_uid: &str,
    watch: &PodWatch,
) -> Result<Pod, Fault> {
    let started = Instant::now();
    let mut changes = watch.subscribe();
    let mut told: Option<String> = None;
    loop {
        let pod = changes.borrow_and_update().clone();
        if let Some(pod) = &pod {
            match pod_state::start(pod, plan)? {
                _ if pod.metadata.deletion_timestamp.is_some() => {
                    return Err(explain_deletion(cluster, plan.id).await);
                }
                Start::Running => return Ok(pod.clone()),
                Start::Waiting(Some(reason)) if told.as_ref() != Some(&reason) => {
                    plan.waiting(told.insert(reason));
                }
                Start::Waiting(_) => {}
            }
        }
        let Some(left) = plan.start_timeout.checked_sub(started.elapsed()) else {
            let (limit, reason) = (show_duration(plan.start_timeout), told.as_deref());
            let reason = reason.unwrap_or("its image may still be on its way");
            return Err(Fault::infrastructure(format!(
                "the pod did not start within {limit}: {reason}"
            )));
        };
        if tokio::time::timeout(left.min(LOOK_INTERVAL), changes.changed()).await.is_err() {
            match look_at_job(cluster, plan, job_uid, pod.is_some()).await {
                Ok(Some(fault)) => return Err(fault),
                Err(fault) if fault.kind == FaultKind::Credential => return Err(fault),
                // The API server may be back before the time is up.
                Err(fault) if told.as_ref() != Some(&fault.reason) => {
                    plan.waiting(told.insert(fault.reason))
                }
                _ => {}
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
