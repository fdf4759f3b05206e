//! Removing a sandbox's pod, Job and NetworkPolicy.

use std::time::Duration;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use kube::api::{Api, DeleteParams, ListParams};

use super::cluster::Cluster;
use crate::executor::container::SANDBOX_LABEL;
use crate::fault::Fault;
use crate::spec::SandboxId;

/// How long a pod may take to go before it is removed by force, as on a lost node.
const REMOVAL_TIMEOUT: Duration = Duration::from_secs(8);

/// The pod goes first, so that nothing in it outlives its NetworkPolicy.
pub async fn remove(cluster: &Cluster, id: &SandboxId) -> Result<(), Fault> {
    let name = id.as_str();
    let ours = &ListParams::default().labels(&format!("{SANDBOX_LABEL}={id}"));
    // The default would orphan the pod.
    let gently = &DeleteParams::background();
    let by_force = &DeleteParams::background().grace_period(0);
    let delete_pods = async |how| {
        let delete = async |api: Api<Pod>| api.delete_collection(how, ours).await.map(drop);
        cluster.call("delete the pod", delete).await
    };
    let pods_are_gone = async || {
        let list = async |api: Api<Pod>| api.list_metadata(ours).await;
        while !cluster.call("list pods", list).await?.items.is_empty() {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        Ok::<(), Fault>(())
    };

    delete_pods(gently).await?;
    let _ = tokio::time::timeout(REMOVAL_TIMEOUT, pods_are_gone()).await;
    let delete_job = async |api: Api<Job>| unless_gone(api.delete(name, gently).await);
    cluster.call("delete the Job", delete_job).await?;
    delete_pods(by_force).await?;
    let delete_policy = async |api: Api<NetworkPolicy>| unless_gone(api.delete(name, gently).await);
    cluster.call("delete the NetworkPolicy", delete_policy).await?;
    let gone = tokio::time::timeout(REMOVAL_TIMEOUT, pods_are_gone()).await;
    gone.map_err(|_| Fault::infrastructure("a finalizer holds the pod"))?
}

fn unless_gone<T>(result: kube::Result<T>) -> kube::Result<()> {
    match result {
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(()),
        result => result.map(drop),
    }
}
