//! Shells that are opened before a pod shows as running. The kubelet looks at its containers only
//! once a second, and lets an exec in meanwhile.
//!
//! They wait unused until the status is there, since a network plugin may learn the pod's address
//! from it, and enforces no policy before.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::{Mutex, mpsc, watch};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::cluster::Cluster;
use super::{exec, pod_state};
use crate::executor::{Input, Output};

/// As many as a run begins with.
const COUNT: usize = 3;
/// A pod that takes longer is waiting for something else, such as its image.
const MOST_TRIES: usize = 10;
const BETWEEN_TRIES: Duration = Duration::from_millis(150);

type Streams = (Input, Output);

pub struct EarlyShells {
    opened: Mutex<mpsc::UnboundedReceiver<Streams>>,
    _task: AbortOnDropHandle<()>,
}

impl EarlyShells {
    pub fn open(cluster: Arc<Cluster>, pod: watch::Receiver<Option<Pod>>) -> Self {
        let (sender, opened) = mpsc::unbounded_channel();
        let task = tokio::spawn(async move {
            open_all(&cluster, pod, sender).await;
        });
        Self { opened: Mutex::new(opened), _task: AbortOnDropHandle::new(task) }
    }

    /// Waits for one that is on its way. `None` once there are no more.
    pub async fn take(&self) -> Option<Streams> {
        self.opened.lock().await.recv().await
    }
}

async fn open_all(
    cluster: &Cluster,
    mut pod: watch::Receiver<Option<Pod>>,
    opened: mpsc::UnboundedSender<Streams>,
) -> Option<()> {
    let has_node = |pod: &Option<Pod>| {
        pod.as_ref().and_then(|pod| pod.spec.as_ref()?.node_name.as_ref()).is_some()
    };
    let name = pod.wait_for(has_node).await.ok()?.as_ref()?.metadata.name.clone()?;
    let open_one = async || opened.send(open_shell(cluster, &name).await?).ok();
    for _ in 0..MOST_TRIES {
        let running = pod.wait_for(|pod| pod.as_ref().is_some_and(pod_state::is_running));
        if timeout(BETWEEN_TRIES, running).await.is_ok() {
            break;
        }
        if open_one().await.is_some() {
            futures_util::future::join_all((1..COUNT).map(|_| open_one())).await;
            break;
        }
    }
    Some(())
}

/// Only an answer shows that it is open, since the API server accepts before it asks the kubelet.
async fn open_shell(cluster: &Cluster, name: &str) -> Option<Streams> {
    let start = async |api| exec::shell(api, name).await;
    let (mut input, mut output) = cluster.call("exec in the pod", start).await.ok()?;
    input.write_all(b"echo\n").await.ok()?;
    output.read_u8().await.ok()?;
    Some((input, output))
}
