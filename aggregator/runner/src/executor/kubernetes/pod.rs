//! A running pod: shells in it, and why it is gone when it is.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{Api, LogParams};
use nodewell_workflow::Service;
use tokio::time::timeout;

use super::cluster::Cluster;
use super::job::STEPS_CONTAINER;
use super::watch::PodWatch;
use super::{exec, pod_state};
use crate::executor::container;
use crate::executor::interface::{Input, Output, Sandbox, SandboxPaths, Stopped};
use crate::fault::{Fault, Sign};
use crate::spec::SandboxId;

const BROKEN: &str = "the connection to the pod broke, or its shell was killed";
/// A stream ends a moment before the kubelet reports why.
const STATUS_TIMEOUT: Duration = Duration::from_secs(10);
const PROBE_TIME_LIMIT: Duration = Duration::from_secs(12);

pub async fn explain_deletion(cluster: &Cluster, id: &SandboxId) -> Fault {
    let job =
        cluster.call("read the Job", async |api: Api<Job>| api.get_opt(id.as_str()).await).await;
    Fault::infrastructure(match job {
        Ok(None) => format!("the Job {id} was deleted"),
        Ok(Some(job)) if job.metadata.deletion_timestamp.is_some() => {
            format!("the Job {id} was deleted")
        }
        _ => format!("the pod of the Job {id} was deleted"),
    })
}

pub struct PodSandbox {
    pub cluster: Arc<Cluster>,
    pub job: SandboxId,
    pub name: String,
    pub paths: SandboxPaths,
    pub services: Vec<Service>,
    pub watch: PodWatch,
    pub node: String,
    pub helper_parallel_parts: Option<usize>,
}

impl PodSandbox {
    fn node_lost(&self, sign: &str) -> Fault {
        Fault::node(format!("node {} was lost: {sign}", self.node)).with(Sign::NodeLost)
    }
}

#[async_trait]
impl Sandbox for PodSandbox {
    fn paths(&self) -> &SandboxPaths {
        &self.paths
    }

    fn node(&self) -> Option<&str> {
        Some(&self.node)
    }

    fn helper_parallel_parts(&self) -> Option<usize> {
        self.helper_parallel_parts
    }

    async fn shell(&self) -> Result<(Input, Output), Stopped> {
        let start = async |api| exec::shell(api, &self.name).await;
        self.cluster.call("exec in the pod", start).await.map_err(|error| {
            tracing::debug!("{error}");
            if error.is_refusal() { Stopped::Fault(error.into()) } else { Stopped::Broken }
        })
    }

    async fn explain_break(&self) -> Fault {
        if let Ok(fault) = timeout(STATUS_TIMEOUT, self.lost()).await {
            return fault;
        }
        self.explain_silence().await.unwrap_or_else(|| Fault::infrastructure(BROKEN))
    }

    /// The API server answers for the pod by itself, but must reach the kubelet for its log. An
    /// exec would not do, since it also hangs on a container that is only starved.
    async fn explain_silence(&self) -> Option<Fault> {
        let name = self.name.as_str();
        let read = self.cluster.call("read the pod", async |api: Api<Pod>| api.get_opt(name).await);
        match timeout(PROBE_TIME_LIMIT, read).await {
            Err(_) => return Some(Fault::infrastructure("the API server does not answer")),
            Ok(Err(error)) => return Some(error.into()),
            Ok(Ok(_)) => {}
        }
        let container = Some(STEPS_CONTAINER.to_owned());
        let one_byte = &LogParams { container, limit_bytes: Some(1), ..LogParams::default() };
        let probe = async |api: Api<Pod>| api.logs(name, one_byte).await;
        match timeout(PROBE_TIME_LIMIT, self.cluster.call("reach its kubelet", probe)).await {
            Err(_) => Some(self.node_lost("it does not answer")),
            Ok(Err(error)) if error.is_server_error() => Some(self.node_lost(&error.to_string())),
            Ok(_) => None,
        }
    }

    async fn lost(&self) -> Fault {
        let sign = |pod: &Pod| {
            let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
            match pod_state::end(pod).or_else(|| pod_state::failing_service(pod, &self.services)) {
                Some(fault) => Some(Some(fault)),
                None if pod.metadata.deletion_timestamp.is_some() => Some(None),
                None if matches!(phase, Some("Failed" | "Succeeded")) => {
                    Some(Some(container_ended(pod_state::exit_code(pod)?)))
                }
                None => None,
            }
        };
        match self.watch.wait_for(sign).await {
            Some(fault) => fault,
            None => explain_deletion(&self.cluster, &self.job).await,
        }
    }
}

fn container_ended(exit_code: i32) -> Fault {
    Fault::infrastructure(match exit_code {
        container::ABANDONED => BROKEN.to_owned(),
        code => format!("the pod's container ended with exit code {code}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::executor::kubernetes::stand_in::{self, status};

    #[tokio::test]
    async fn a_node_behind_a_tunnel_is_lost_when_the_tunnel_cannot_dial_it() {
        const K3S: &str = "Get \"https://10.0.0.5:10250/containerLogs/runs/p/steps\": proxy error \
            from 127.0.0.1:6443 while dialing 10.0.0.5:10250, code 502: 502 Bad Gateway";
        let (_folder, cluster) = stand_in::cluster(|request| match request.path.contains("/log") {
            true => status(500, K3S),
            false => (200, serde_json::json!({"metadata": {}})),
        })
        .await;
        let (cluster, job) = (Arc::new(cluster), SandboxId::generate());
        let sandbox = PodSandbox {
            watch: PodWatch::alone(cluster.clone(), "uid"),
            cluster,
            job,
            name: "p".into(),
            paths: SandboxPaths { root: "".into(), workspace_name: "w".into(), is_container: true },
            services: Vec::new(),
            node: "edge".into(),
            helper_parallel_parts: None,
        };
        let fault = sandbox.explain_silence().await.unwrap();
        assert_eq!(fault.sign, Some(Sign::NodeLost), "{fault}");
    }
}
