//! Finds out whether the cluster enforces NetworkPolicies, which it stores either way.
//!
//! Two pods of our own must first reach each other. Then one gets a policy that allows nothing.
//! Policies are enforced if neither can then reach the other, while each still reaches itself.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use kube::ResourceExt;
use kube::api::{Api, Patch, PatchParams, PostParams};
use nodewell_base::shell_quote;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::time::{Instant, sleep, timeout};

use super::cluster::Cluster;
use super::job::{self, STEPS_CONTAINER};
use super::quota::FullQuota;
use super::resources::Resources;
use super::settings::PodSettings;
use super::watch::PodWatch;
use super::{exec, pod_state, removal, start};
use crate::executor::container::{self, FIRST_SCRIPT, SANDBOX_LABEL};
use crate::executor::interface::{Input, Output};
use crate::executor::isolation::Isolation;
use crate::fault::Fault;
use crate::spec::SandboxId;

/// Used in place of the instance's label, so that no aggregator sweeps a check that is under way.
const PROBE_LABEL: &str = "nodewell/probe";
const IMAGE_ADVICE: &str = "set `probe_image` under [egress] to one such as busybox";
const START_TIMEOUT: Duration = Duration::from_secs(45);
/// How long a network plugin may take to apply a policy.
const APPLY_TIMEOUT: Duration = Duration::from_secs(10);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
const LIFETIME: Duration = Duration::from_secs(180);
const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// One connection may fail just because the listener is starting again.
const FAILURES_IN_A_ROW: usize = 3;
/// The pod ends when our stream does, as a run's does.
const LISTEN: &str = "trap 'kill -s USR1 1' EXIT; trap exit HUP PIPE
    while :; do echo reached | nc -l -p 8080 || sleep 1; done >/dev/null 2>&1 </dev/null &
    command -v nc";

pub struct Probe {
    pub cluster: Arc<Cluster>,
    pub settings: PodSettings,
    /// The image needs `sh` and `nc`.
    pub image: Option<String>,
}

/// A pod that listens.
struct Peer {
    address: String,
    input: Input,
    output: BufReader<Output>,
}

impl Probe {
    pub async fn run(&self) -> Isolation {
        let Some(image) = &self.image else {
            return Isolation::Unknown(format!("there is no image for the check; {IMAGE_ADVICE}"));
        };
        let ids = [SandboxId::generate(), SandboxId::generate()];
        let found = self.try_between(&ids, image).await;
        // If the removal fails, the pods end by themselves.
        let remove = |id| removal::remove(&self.cluster, id);
        let _ = tokio::join!(remove(&ids[0]), remove(&ids[1]));
        found.unwrap_or_else(|fault| Isolation::Unknown(fault.reason))
    }

    async fn try_between(&self, ids: &[SandboxId; 2], image: &str) -> Result<Isolation, Fault> {
        let (mut closed, mut open) = tokio::try_join!(
            self.start(&ids[0], &ids[1], image),
            self.start(&ids[1], &ids[0], image)
        )?;
        let addresses = (closed.address.clone(), open.address.clone());
        let deadline = Instant::now() + APPLY_TIMEOUT;
        while !(closed.reaches(&addresses.1).await? && open.reaches(&addresses.0).await?) {
            if Instant::now() > deadline {
                return Err(Fault::infrastructure(
                    "two pods cannot reach each other, although their policies allow it",
                ));
            }
            sleep(RETRY_INTERVAL).await;
        }

        let nothing = &Patch::Merge(json!({"spec": {"ingress": null, "egress": null}}));
        let name = ids[0].as_str();
        let close =
            async |api: Api<NetworkPolicy>| api.patch(name, &PatchParams::default(), nothing).await;
        self.cluster.call("change a NetworkPolicy", close).await?;
        let (deadline, mut failures) = (Instant::now() + APPLY_TIMEOUT, 0);
        while failures < FAILURES_IN_A_ROW {
            let is_late = Instant::now() > deadline;
            match tokio::try_join!(closed.reaches(&addresses.1), open.reaches(&addresses.0))? {
                (false, false) => failures += 1,
                _ if is_late => return Ok(Isolation::NotEnforced),
                _ => failures = 0,
            }
            sleep(RETRY_INTERVAL).await;
        }
        match tokio::try_join!(closed.reaches("127.0.0.1"), open.reaches("127.0.0.1"))? {
            (true, true) => Ok(Isolation::Enforced),
            _ => Err(Fault::infrastructure("a pod stopped listening during the check")),
        }
    }

    async fn start(&self, id: &SandboxId, peer: &SandboxId, image: &str) -> Result<Peer, Fault> {
        let (cluster, create) = (&self.cluster, &PostParams::default());
        let labels =
            container::owned([(PROBE_LABEL, "network-policy"), (SANDBOX_LABEL, id.as_str())]);
        let mut spec = self.settings.pod_spec();
        let resources = Resources::of_probe(&cluster.limit_ranges().await?.unwrap_or_default());
        spec["containers"] = json!([{
            "name": STEPS_CONTAINER,
            "image": image,
            "command": ["sh", "-c", job::literal(FIRST_SCRIPT), id.as_str()],
            "stdin": true,
            "resources": resources.manifest(),
            "securityContext": self.settings.container_security(),
        }]);
        let job = &job::around(id, json!({"labels": labels}), spec, LIFETIME)?;
        let job = cluster
            .call("create a Job", async |api: Api<Job>| api.create(create, job).await)
            .await?;
        let job_uid = job.uid().unwrap_or_default();
        let watch = PodWatch::alone(cluster.clone(), &job_uid);

        // Policies add up, so this one also opens a namespace that denies all by default.
        let selector = |id: &SandboxId| json!({"matchLabels": {SANDBOX_LABEL: id.as_str()}});
        let peers = json!([{"podSelector": selector(peer)}]);
        let policy = json!({
            "metadata": {"name": id.as_str(), "labels": labels, "ownerReferences": [job::as_owner(&job)]},
            "spec": {
                "podSelector": selector(id),
                "policyTypes": ["Ingress", "Egress"],
                "ingress": [{"from": peers}],
                "egress": [{"to": peers}],
            },
        });
        let policy =
            &serde_json::from_value(policy).map_err(Fault::cannot("describe a NetworkPolicy"))?;
        let apply = async |api: Api<NetworkPolicy>| api.create(create, policy).await;
        cluster.call("apply a NetworkPolicy", apply).await?;

        let running = |pod: &Pod| {
            let address = pod.status.as_ref()?.pod_ip.clone()?;
            pod_state::is_running(pod).then(|| (pod.name_any(), address))
        };
        let (name, address) = tokio::select! {
            found = watch.wait_for(running) => found,
            fault = self.refusal(&job_uid, &watch) => return Err(fault),
            () = sleep(START_TIMEOUT) => {
                let limit = START_TIMEOUT.as_secs();
                return Err(Fault::infrastructure(format!(
                    "a pod of the image {image} did not start within {limit}s"
                )));
            }
        };
        let (input, output) =
            cluster.call("exec in a pod", async |api| exec::shell(api, &name).await).await?;
        let mut peer = Peer { address, input, output: BufReader::new(output) };
        match peer.succeeds(LISTEN).await? {
            true => Ok(peer),
            false => {
                Err(Fault::infrastructure(format!("the image {image} has no `nc`; {IMAGE_ADVICE}")))
            }
        }
    }

    /// Returns when the cluster refuses the pod. Under a full quota the check gives up at once, so
    /// that its other pod does not keep runs waiting.
    async fn refusal(&self, job_uid: &str, watch: &PodWatch) -> Fault {
        loop {
            sleep(start::REFUSAL_INTERVAL).await;
            if watch.subscribe().borrow().is_some() {
                return std::future::pending().await;
            }
            if let Ok(Some(words)) = start::refusal(&self.cluster, job_uid).await {
                return FullQuota::in_refusal(&words).map_or_else(
                    || start::refused(&words),
                    |full| {
                        Fault::infrastructure(format!(
                            "the check needs room for two pods: {}",
                            full.0
                        ))
                    },
                );
            }
        }
    }
}

impl Peer {
    async fn reaches(&mut self, address: &str) -> Result<bool, Fault> {
        let connect = format!("nc -w 1 {} 8080 </dev/null", shell_quote(address));
        self.succeeds(&format!(r#"[ "$({connect})" = reached ]"#)).await
    }

    async fn succeeds(&mut self, script: &str) -> Result<bool, Fault> {
        let (script, mut status) =
            (format!("{{ {script}\n}} >/dev/null 2>&1; echo $?\n"), String::new());
        let ask = async {
            self.input.write_all(script.as_bytes()).await?;
            self.output.read_line(&mut status).await
        };
        match timeout(ANSWER_TIMEOUT, ask).await {
            Ok(Ok(1..)) => Ok(status == "0\n"),
            _ => Err(Fault::infrastructure("a pod stopped answering during the check")),
        }
    }
}
