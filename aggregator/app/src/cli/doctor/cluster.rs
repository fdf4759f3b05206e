//! The executor. For Kubernetes: the kubeconfig, its token's expiry and rights, and the network.

use std::time::Duration;

use jiff::Timestamp;
use nodewell_proto::Grade;
use nodewell_runner::executor::Isolation;
use nodewell_runner::executor::docker::DockerExecutor;
use nodewell_runner::executor::kubernetes::{Cluster, KubernetesExecutor};
use nodewell_runner::{Fault, FaultKind};

use super::finding::{Finding, Topic};
use crate::settings::executor::ExecutorKind;
use crate::settings::runs;
use crate::settings::tables::Tables;
use crate::text::elapsed;

const KUBECONFIG: Topic = Topic("kubeconfig");
const EXPIRY_WARNING: Duration = Duration::from_hours(1);
const CREATE: &str = "With an admin's kubeconfig, run `nodewell kubeconfig create --out FILE`, \
    and pass that file as --kubeconfig.";
const REFRESH: &str = "With an admin's kubeconfig, run `nodewell kubeconfig refresh --out FILE`. \
    nodewell-refresh-kubeconfig.timer does that in time.";

pub async fn check(flags: &runs::Flags, tables: &Tables, has_repos: bool) -> Vec<Finding> {
    let topic = Topic("executor");
    vec![match flags.executor.executor {
        ExecutorKind::Kubernetes => return kubernetes(flags, tables, has_repos).await,
        ExecutorKind::Shell => topic.pass("steps run on this host, with no isolation"),
        ExecutorKind::Docker => {
            match DockerExecutor::connect(String::new(), tables.sandbox.clone()).await {
                Ok(_) => topic.pass("the Docker engine answers"),
                Err(fault) => topic.fail(fault, "Start the engine, or set $DOCKER_HOST."),
            }
        }
    }]
}

async fn kubernetes(flags: &runs::Flags, tables: &Tables, has_repos: bool) -> Vec<Finding> {
    let cluster = match Cluster::find(&flags.executor.cluster.choice()).await {
        Ok(Some(cluster)) => cluster,
        Ok(None) if has_repos => {
            let advice =
                format_args!("{CREATE} With no cluster, choose --executor docker or shell.");
            return vec![KUBECONFIG.fail("there is no kubeconfig", advice)];
        }
        Ok(None) => {
            return vec![KUBECONFIG.skip("there is no kubeconfig, and no repository needs one")];
        }
        Err(fault) => return vec![KUBECONFIG.fail(fault, CREATE)],
    };
    let found =
        KUBECONFIG.pass(format_args!("runs are Jobs in the namespace {}", cluster.namespace()));
    let rights = rights(&cluster).await;
    let can_make_pods = rights.grade != Grade::Fail;
    let mut findings = vec![found, expiry(cluster.token_expiry().await, Timestamp::now()), rights];
    if can_make_pods {
        findings.push(network(cluster, flags, tables).await);
    }
    findings
}

async fn network(cluster: Cluster, flags: &runs::Flags, tables: &Tables) -> Finding {
    let (topic, pod, egress) = (Topic("network"), tables.pod.clone(), tables.egress.clone());
    let executor =
        KubernetesExecutor::new(cluster, String::new(), pod, tables.sandbox.clone(), egress);
    match executor.check_isolation(flags.executor.default_image.as_deref()).await {
        found @ Isolation::Enforced => topic.pass(found),
        found @ Isolation::NotEnforced => topic.warn(
            format_args!("{found}, so a run can reach private addresses"),
            "Use a network plugin that enforces them. Until then, pulls of people without write \
             access run only with --trust-pulls.",
        ),
        found if flags.pulls && !flags.trust_pulls => topic
            .warn(found, "Until that is known, pulls of people without write access do not run."),
        found => topic.skip(found),
    }
}

fn expiry(expiry: Option<Timestamp>, now: Timestamp) -> Finding {
    let topic = Topic("token");
    match expiry {
        None => topic.skip("the kubeconfig holds no token with an expiry"),
        Some(at) if at <= now => topic.fail(format_args!("it expired at {at}"), REFRESH),
        Some(at) if at < now + EXPIRY_WARNING => {
            topic.warn(format_args!("it expires in {}", elapsed(now, at)), REFRESH)
        }
        Some(at) => topic.pass(format_args!("it lasts until {at}")),
    }
}

async fn rights(cluster: &Cluster) -> Finding {
    let topic = Topic("rights");
    match cluster.review_rights().await {
        Err(fault @ Fault { kind: FaultKind::Credential, .. }) => topic.fail(fault, REFRESH),
        Err(fault) => {
            topic.fail(fault, "Check the kubeconfig's `server`, and that this host can reach it.")
        }
        Ok(rights) if !rights.missing.is_empty() => {
            topic.fail(format_args!("the credential may not {}", rights.missing.join(", ")), CREATE)
        }
        Ok(rights) if !rights.needless.is_empty() => topic.warn(
            format_args!(
                "the credential may also {}, which no run needs",
                rights.needless.join(", ")
            ),
            CREATE,
        ),
        Ok(_) => topic.pass("the credential may do what runs need"),
    }
}
