//! Waiting for a Job's pod to run, and saying why it does not.

use std::time::{Duration, Instant};

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Event, Pod};
use kube::api::{Api, ListParams};
use nodewell_base::Backoff;

use super::affinity::NodeAffinity;
use super::cluster::Cluster;
use super::error::ApiError;
use super::pod::explain_deletion;
use super::pod_state::{self, Start};
use super::quota::{FullQuota, Ticket};
use super::watch::PodWatch;
use crate::executor::plan::SandboxPlan;
use crate::fault::{Fault, FaultKind};
use crate::spec::{Obstacle, Progress};

/// How often the Job is polled while its pod does not change. A refusal also counts only after this
/// long, since an early one may be transient.
const POLL_INTERVAL: Duration = Duration::from_secs(4);
/// The poll interval while there is no pod. By then the Job's controller has tried twice.
pub const REFUSAL_INTERVAL: Duration = Duration::from_millis(1200);
const FIRST_QUOTA_PAUSE: Duration = Duration::from_millis(500);
const MAX_QUOTA_PAUSE: Duration = Duration::from_secs(30);

/// One attempt's wait, which may span several Jobs.
pub struct Wait<'a> {
    pub ticket: Ticket<'a>,
    started: Instant,
    /// How long a pod that waits for a node is left alone. It doubles, since a new pod loses its
    /// place with the scheduler and with an autoscaler.
    grace: Duration,
    quota_pause: Duration,
    told: Option<Obstacle>,
    /// How many Jobs have been outdated.
    pub remakes: u32,
    /// How many of those Jobs' pods were scheduled on a barred node, and whether the last one was.
    misplaced: (u32, bool),
}

/// Why a Job has no running pod.
pub enum NotStarted {
    /// The nodes' health has changed, so a new Job would do better.
    Outdated,
    NoRoom(FullQuota),
    Fault(Fault),
}

impl From<Fault> for NotStarted {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

/// A quota may also count Jobs and NetworkPolicies.
impl From<ApiError> for NotStarted {
    fn from(error: ApiError) -> Self {
        FullQuota::in_refusal(&error.to_string())
            .map_or_else(|| Self::Fault(error.into()), Self::NoRoom)
    }
}

impl<'a> Wait<'a> {
    pub fn begin(ticket: Ticket<'a>) -> Self {
        let (grace, quota_pause) = (POLL_INTERVAL, FIRST_QUOTA_PAUSE);
        Self {
            ticket,
            started: Instant::now(),
            grace,
            quota_pause,
            told: None,
            remakes: 0,
            misplaced: (0, false),
        }
    }

    /// Returns when it is worth making the Job again. No Job is left waiting meanwhile, since its
    /// controller would pause for up to a minute, and serve the newest first.
    pub async fn for_room(&mut self, plan: &SandboxPlan<'_>, full: FullQuota) -> Result<(), Fault> {
        if full.can_never_fit() {
            return Err(Fault::infrastructure(format!(
                "the pod asks for more than the namespace's whole quota; lower its size or \
                 `resources`: {}",
                full.0
            )));
        }
        // Only a device resource has a `/` in its name. Runs that need no device must not wait
        // behind this one.
        let is_need = plan.job.needs.gpu.is_some() && full.0.contains('/');
        let reason = format!("the namespace's quota is full: {}", full.0);
        let obstacle = Obstacle { reason, is_need };
        plan.tell(&mut self.told, obstacle.clone());
        self.quota_pause = (self.quota_pause * 2).min(MAX_QUOTA_PAUSE);
        if self.ticket.is_behind_a_run() {
            self.ticket.until_a_pod_goes(self.quota_pause).await;
            self.started = Instant::now();
            return Ok(());
        }
        let left = plan.start_timeout.saturating_sub(self.started.elapsed());
        self.ticket.until_a_pod_goes(self.quota_pause.min(left)).await;
        match self.started.elapsed() < plan.start_timeout {
            true => Ok(()),
            false => Err(obstacle.fault("the pod", plan.start_timeout)),
        }
    }

    /// Backs off after repeated pods on barred nodes, which happens when there are more of those
    /// than a spec can name.
    pub async fn after_misplacement(&mut self, plan: &SandboxPlan<'_>) -> Result<(), Fault> {
        let (count @ 2.., true) = self.misplaced else { return Ok(()) };
        let usual = || "the scheduler keeps choosing barred nodes".to_owned().into();
        let obstacle = plan.observer.placement().obstacle.unwrap_or_else(usual);
        plan.tell(&mut self.told, obstacle.clone());
        let left = plan.start_timeout.saturating_sub(self.started.elapsed());
        let pause = Backoff::new(FIRST_QUOTA_PAUSE, MAX_QUOTA_PAUSE).jittered(count);
        tokio::time::sleep(pause.min(left)).await;
        if pause < left { Ok(()) } else { Err(obstacle.fault("the pod", plan.start_timeout)) }
    }

    /// The Job is outdated if `latest` comes to differ from its own `affinity`.
    pub async fn until_running(
        &mut self,
        cluster: &Cluster,
        plan: &SandboxPlan<'_>,
        job_uid: &str,
        watch: &PodWatch,
        affinity: &NodeAffinity,
        latest: &(dyn Fn() -> Result<NodeAffinity, Fault> + Sync),
    ) -> Result<Pod, NotStarted> {
        let (made, mut changes, mut has_pod) = (Instant::now(), watch.subscribe(), false);
        loop {
            let pod = changes.borrow_and_update().clone();
            if pod.is_some() && !has_pod {
                (has_pod, self.told) = (true, None);
                self.ticket.admitted(plan.id);
            }
            let time_left = plan.start_timeout.checked_sub(self.started.elapsed());
            if let Some(pod) = &pod {
                let node = pod.spec.as_ref().and_then(|spec| spec.node_name.as_deref());
                let latest = latest()?;
                let is_due = node.is_some() || made.elapsed() >= self.grace;
                if is_due && time_left.is_some() && affinity.is_outdated(&latest, node) {
                    self.grace = self.grace.saturating_mul(if node.is_some() { 1 } else { 2 });
                    self.remakes += 1;
                    self.misplaced = (self.misplaced.0 + u32::from(node.is_some()), node.is_some());
                    return Err(NotStarted::Outdated);
                }
                if let Some(node) = node {
                    plan.observer.progress(Progress::Assigned(node));
                    self.told.take_if(|it| it.is_need);
                }
                match pod_state::start(pod, plan)? {
                    _ if pod.metadata.deletion_timestamp.is_some() => {
                        return Err(explain_deletion(cluster, plan.id).await.into());
                    }
                    Start::Running => return Ok(pod.clone()),
                    Start::Waiting(Some(refusal)) if node.is_none() => {
                        plan.tell(&mut self.told, latest.explain(&plan.job.needs, &refusal));
                    }
                    Start::Waiting(Some(reason)) => plan.tell(&mut self.told, reason.into()),
                    Start::Waiting(None) => {}
                }
            }
            let Some(left) = time_left else {
                let unknown = || "its image may still be on its way".to_owned().into();
                let obstacle = self.told.take().unwrap_or_else(unknown);
                return Err(obstacle.fault("the pod", plan.start_timeout).into());
            };
            let interval = if has_pod { POLL_INTERVAL } else { REFUSAL_INTERVAL };
            if tokio::time::timeout(left.min(interval), changes.changed()).await.is_ok() {
                continue;
            }
            match poll_job(cluster, plan, job_uid, has_pod).await {
                Ok(JobState::Waiting) => {}
                Ok(JobState::Deleted) => {
                    let reason = format!("the Job {} was deleted", plan.id);
                    return Err(Fault::infrastructure(reason).into());
                }
                // A later try has worked.
                Ok(JobState::Refused(_)) if changes.borrow().is_some() => {}
                Ok(JobState::Refused(words)) => match FullQuota::in_refusal(&words) {
                    Some(full) => return Err(NotStarted::NoRoom(full)),
                    None if made.elapsed() < POLL_INTERVAL => {}
                    None => return Err(refused(&words).into()),
                },
                Err(fault) if fault.kind == FaultKind::Credential => return Err(fault.into()),
                // The API server may be back before the time is up.
                Err(fault) => plan.tell(&mut self.told, fault.reason.into()),
            }
        }
    }
}

enum JobState {
    Waiting,
    Deleted,
    Refused(String),
}

async fn poll_job(
    cluster: &Cluster,
    plan: &SandboxPlan<'_>,
    job_uid: &str,
    has_pod: bool,
) -> Result<JobState, Fault> {
    let read = async |api: Api<Job>| api.get_opt(plan.id.as_str()).await;
    Ok(match cluster.call("read the Job", read).await? {
        None => JobState::Deleted,
        Some(_) if has_pod => JobState::Waiting,
        Some(_) => refusal(cluster, job_uid).await?.map_or(JobState::Waiting, JobState::Refused),
    })
}

/// A Job whose pod is refused gets no pod and no condition, only an event.
pub async fn refusal(cluster: &Cluster, job_uid: &str) -> Result<Option<String>, Fault> {
    let refusals =
        &ListParams::default().fields(&format!("involvedObject.uid={job_uid},reason=FailedCreate"));
    let events =
        cluster.call("list events", async |api: Api<Event>| api.list(refusals).await).await?;
    // These two errors are transient: the quota is new, or two pods updated it at once.
    let is_verdict = |words: &String| {
        !words.contains("status unknown for quota")
            && !words.contains("fulfilled on resourcequotas")
    };
    Ok(events.into_iter().rev().filter_map(|event| event.message).find(is_verdict))
}

pub fn refused(words: &str) -> Fault {
    Fault::infrastructure(format!("the cluster refused the pod: {words}"))
}
