//! Publishes each node's grade and hardware on its Kubernetes Node. `plan` decides, and this
//! applies.

mod plan;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::TryStreamExt;
use k8s_openapi::api::core::v1::{Event, Node};
use kube::api::{Patch, PatchParams, PostParams};
use kube::runtime::watcher;
use kube::{Api, Client, Config, ResourceExt};
use nodewell_base::alarm::AlarmKind;
use nodewell_base::root_cause;
use nodewell_kubeconfig as kubeconfig;
use serde_json::json;
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};

use self::plan::{Change, ClusterNode, Condition};
use crate::error::{Error, Result};
use crate::model::input::now;
use crate::settings::KubernetesSettings;
use crate::state::handle::Fleet;

const PERIOD: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_secs(10);
/// A restart of the API server must not raise the alarm.
const FAILURES_BEFORE_ALARM: u32 = 3;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
/// The watch goes unread while changes are made, so a round is kept short.
const MAX_CHANGES_IN_A_ROUND: usize = 100;

type AnyError = Box<dyn std::error::Error + Send + Sync>;

pub struct Publisher {
    settings: KubernetesSettings,
    failures: u32,
}

impl Publisher {
    pub fn new(settings: KubernetesSettings) -> Result<Self> {
        match &settings.kubeconfig {
            Some(path) => {
                drop(kubeconfig::read(std::slice::from_ref(path)).map_err(Error::in_file(path))?)
            }
            None if Config::incluster().is_ok() => {}
            None => {
                let message = "[fleet.kubernetes] needs a `kubeconfig` when it is not in a pod";
                return Err(Error::Invalid(message.into()));
            }
        }
        Ok(Self { settings, failures: 0 })
    }

    /// Each new try reads the credential again.
    pub async fn publish(mut self, fleet: Fleet) {
        loop {
            if let Err(error) = self.follow(&fleet).await {
                let cause = match error.downcast_ref() {
                    Some(kube::Error::Api(status)) => status.message.clone(),
                    _ => root_cause(&*error),
                };
                let trouble = format!("cannot publish node health to Kubernetes: {cause}");
                self.failures += 1;
                if self.failures == 1 {
                    tracing::warn!("{trouble}");
                } else if self.failures >= FAILURES_BEFORE_ALARM {
                    fleet.alarms.raise(AlarmKind::Kubernetes, trouble);
                }
            }
            sleep(RETRY_AFTER).await;
        }
    }

    async fn follow(&mut self, fleet: &Fleet) -> Result<(), AnyError> {
        let KubernetesSettings { kubeconfig, context, .. } = self.settings.clone();
        let client =
            kubeconfig::client(kubeconfig::load(kubeconfig.as_slice(), context.as_deref())?)?;
        let mut watch =
            Box::pin(watcher(Api::<Node>::all(client.clone()), watcher::Config::default()));
        let (mut cluster, mut is_whole) = (BTreeMap::new(), false);
        let mut rounds = interval(PERIOD);
        rounds.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                seen = watch.try_next() => match seen?.ok_or("the watch ended")? {
                    watcher::Event::Init => (cluster, is_whole) = (BTreeMap::new(), false),
                    watcher::Event::InitDone => is_whole = true,
                    watcher::Event::InitApply(node) | watcher::Event::Apply(node) => {
                        remember(&mut cluster, node);
                    }
                    watcher::Event::Delete(node) => drop(cluster.remove(&node.name_any())),
                },
                _ = rounds.tick(), if is_whole => {
                    self.reconcile(fleet, &client, &mut cluster).await?;
                    self.failures = 0;
                    fleet.alarms.clear(AlarmKind::Kubernetes);
                }
            }
        }
    }

    async fn reconcile(
        &self,
        fleet: &Fleet,
        client: &Client,
        cluster: &mut BTreeMap<String, ClusterNode>,
    ) -> Result<(), AnyError> {
        let taint_percent = self.settings.taint.then_some(self.settings.max_tainted_percent);
        let plan = plan::plan(&fleet.nodes(), cluster, taint_percent);
        let spared = (plan.spared > 0).then(|| {
            format!(
                "{} failing nodes are not tainted, to stay within max_tainted_percent",
                plan.spared
            )
        });
        fleet.alarms.set(AlarmKind::TaintLimit, spared);

        for (name, change) in plan.changes.into_iter().take(MAX_CHANGES_IN_A_ROUND) {
            match timeout(REQUEST_TIMEOUT, apply(client, &name, change)).await? {
                Ok(node) => remember(cluster, node),
                // Someone changed or deleted it meanwhile. The watch will tell how.
                Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}

fn remember(cluster: &mut BTreeMap<String, ClusterNode>, node: Node) {
    cluster.insert(node.name_any(), ClusterNode::from(node));
}

async fn apply(client: &Client, name: &str, change: Change) -> kube::Result<Node> {
    let nodes = Api::<Node>::all(client.clone());
    let params = PatchParams { field_manager: Some("nodewell".into()), ..PatchParams::default() };
    let (condition, is_transition) = match change {
        Change::LabelsAndTaints(patch) => {
            return nodes.patch(name, &params, &Patch::Merge(patch)).await;
        }
        Change::Condition { condition, is_transition } => (condition, is_transition),
    };
    let now = format!("{:.0}", now());
    let Condition { status, reason, message } = &condition;
    let mut written = json!({
        "type": plan::CONDITION, "status": status, "reason": reason, "message": message,
        "lastHeartbeatTime": now,
    });
    if is_transition {
        written["lastTransitionTime"] = json!(now);
    }
    let patch = Patch::Strategic(json!({ "status": { "conditions": [written] } }));
    let node = nodes.patch_status(name, &params, &patch).await?;

    let event = json!({
        "metadata": { "generateName": "nodewell-" },
        "involvedObject": { "apiVersion": "v1", "kind": "Node", "name": name, "uid": node.uid() },
        "type": if condition.is_good() { "Normal" } else { "Warning" },
        "reason": reason, "message": message, "source": { "component": "nodewell" },
        "firstTimestamp": now, "lastTimestamp": now, "count": 1,
    });
    let event: Event = serde_json::from_value(event).map_err(kube::Error::SerdeError)?;
    // Events about what has no namespace belong in `default`.
    Api::namespaced(client.clone(), "default").create(&PostParams::default(), &event).await?;
    Ok(node)
}
