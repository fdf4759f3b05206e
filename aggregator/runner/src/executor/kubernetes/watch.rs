//! One watch for the pods of all attempts. It lasts while any attempt uses it.

use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use futures_util::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use kube::runtime::watcher::{self, Event};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::cluster::Cluster;

const JOB_UID_LABEL: &str = "batch.kubernetes.io/controller-uid";
const RETRY_DELAY: Duration = Duration::from_secs(2);

pub struct Watcher {
    cluster: Arc<Cluster>,
    selector: String,
    running: Mutex<Weak<Running>>,
}

struct Running {
    pods: Arc<Mutex<Pods>>,
    _task: AbortOnDropHandle<()>,
}

/// The pods by their Job's uid, since an earlier Job of the same sandbox may have left a pod. A pod
/// may be seen before its attempt has learnt that uid.
#[derive(Default)]
struct Pods {
    by_job: HashMap<String, watch::Sender<Option<Pod>>>,
    /// The Jobs that the latest listing has named.
    listed: HashSet<String>,
}

/// The last seen state of a Job's pod. A deleted pod keeps that state, with a deletion time.
pub struct PodWatch {
    latest: watch::Receiver<Option<Pod>>,
    _running: Arc<Running>,
}

impl Watcher {
    pub fn new(cluster: Arc<Cluster>, selector: String) -> Self {
        Self { cluster, selector, running: Mutex::default() }
    }

    pub fn of_job(&self, job_uid: &str) -> PodWatch {
        let mut shared = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        let running = shared.upgrade().unwrap_or_else(|| {
            let (pods, ours) = (Arc::default(), watcher::Config::default().labels(&self.selector));
            let task = tokio::spawn(follow(self.cluster.clone(), ours, Arc::clone(&pods)));
            Arc::new(Running { pods, _task: AbortOnDropHandle::new(task) })
        });
        *shared = Arc::downgrade(&running);
        let latest = running.pods.lock().unwrap_or_else(PoisonError::into_inner).subscribe(job_uid);
        PodWatch { latest, _running: running }
    }
}

async fn follow(cluster: Arc<Cluster>, ours: watcher::Config, pods: Arc<Mutex<Pods>>) {
    loop {
        // The watch ends at the first error, so that the next one reads the credential again.
        let mut events = pin!(watcher::watcher(cluster.api().await, ours.clone()));
        while let Some(Ok(event)) = events.next().await {
            pods.lock().unwrap_or_else(PoisonError::into_inner).handle(event);
        }
        tokio::time::sleep(RETRY_DELAY).await;
    }
}

impl Pods {
    fn subscribe(&mut self, job_uid: &str) -> watch::Receiver<Option<Pod>> {
        self.by_job.retain(|_, pod| {
            let is_there = |pod: &Pod| pod.metadata.deletion_timestamp.is_none();
            !pod.is_closed() || pod.borrow().as_ref().is_some_and(is_there)
        });
        self.by_job.entry(job_uid.to_owned()).or_default().subscribe()
    }

    fn handle(&mut self, event: Event<Pod>) {
        match event {
            Event::Init => self.listed.clear(),
            Event::InitApply(pod) => {
                self.listed.extend(pod.labels().get(JOB_UID_LABEL).cloned());
                self.set(pod);
            }
            Event::Apply(pod) => self.set(pod),
            Event::Delete(mut pod) => {
                mark_as_gone(&mut pod);
                self.set(pod);
            }
            Event::InitDone => {
                for (_, pod) in self.by_job.iter().filter(|(uid, _)| !self.listed.contains(*uid)) {
                    pod.send_if_modified(|pod| pod.as_mut().map(mark_as_gone).is_some());
                }
            }
        }
    }

    fn set(&mut self, pod: Pod) {
        if let Some(job_uid) = pod.labels().get(JOB_UID_LABEL).cloned() {
            self.by_job.entry(job_uid).or_default().send_replace(Some(pod));
        }
    }
}

fn mark_as_gone(pod: &mut Pod) {
    pod.metadata.deletion_timestamp.get_or_insert(Time(Default::default()));
}

impl PodWatch {
    /// A separate watch, for a Job that belongs to no attempt.
    pub fn alone(cluster: Arc<Cluster>, job_uid: &str) -> Self {
        Watcher::new(cluster, format!("{JOB_UID_LABEL}={job_uid}")).of_job(job_uid)
    }

    pub fn subscribe(&self) -> watch::Receiver<Option<Pod>> {
        self.latest.clone()
    }

    pub async fn wait_for<T>(&self, sign: impl Fn(&Pod) -> Option<T>) -> T {
        let mut changes = self.subscribe();
        loop {
            if let Some(found) = changes.borrow_and_update().as_ref().and_then(&sign) {
                return found;
            }
            if changes.changed().await.is_err() {
                std::future::pending::<()>().await;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pod(job_uid: &str) -> Pod {
        let mut pod = Pod::default();
        pod.labels_mut().insert(JOB_UID_LABEL.into(), job_uid.into());
        pod
    }

    #[test]
    fn each_job_hears_of_its_own_pod_also_of_one_that_came_early_or_went_unseen() {
        let mut pods = Pods::default();
        pods.handle(Event::Apply(pod("early")));
        let watches = ["early", "lost", "unborn"].map(|uid| pods.subscribe(uid));
        pods.handle(Event::Apply(pod("lost")));
        for event in [Event::Init, Event::InitApply(pod("early")), Event::InitDone] {
            pods.handle(event);
        }
        let is_gone = |it: watch::Receiver<Option<Pod>>| {
            Some(it.borrow().as_ref()?.metadata.deletion_timestamp.is_some())
        };
        assert_eq!(watches.map(is_gone), [Some(false), Some(true), None]);

        pods.handle(Event::Delete(pod("early")));
        let _next = pods.subscribe("next");
        assert_eq!(pods.by_job.len(), 1);
    }
}
