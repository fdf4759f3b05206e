//! An admin's hands on the lab's cluster.

use std::process::Command;
use std::sync::OnceLock;

use nodewell_tests::{Finished, finish};
use serde_json::Value;

use crate::{PACKAGING, built, lab_variable};

/// This process's address, as nodes, pods and hosts reach it.
pub const CONTROL: &str = "10.77.0.1";
pub const NODES: [&str; 2] = ["node1", "node2"];
const REGISTRY: &str = "127.0.0.1:5000/lab";

#[track_caller]
pub fn shell(script: &str) -> Finished {
    finish(Command::new("bash").args(["-euo", "pipefail", "-c", script]))
}

#[track_caller]
pub fn kubectl(words: &str) -> String {
    shell(&format!("kubectl {words}")).exits(0).stdout
}

#[track_caller]
pub fn object(words: &str) -> Value {
    serde_json::from_str(&kubectl(&format!("get --output=json {words}"))).unwrap()
}

/// The start of a command that runs as if logged in on the node.
pub fn on_node(node: &str) -> String {
    let pid = std::fs::read_to_string(format!("{}/state/{node}/pid", lab_variable("LAB_DIR")));
    format!("nsenter --all --target {}", pid.unwrap().split(' ').next().unwrap())
}

/// One release of the chart, in a namespace of its own.
pub struct Release {
    pub namespace: &'static str,
}

impl Release {
    pub fn prepare(namespace: &'static str) -> Self {
        static IMAGES: OnceLock<()> = OnceLock::new();
        IMAGES.get_or_init(load_images);
        kubectl(&format!("create namespace {namespace}"));
        kubectl(&format!(
            "label namespace {namespace} pod-security.kubernetes.io/enforce=privileged"
        ));
        Self { namespace }
    }

    #[track_caller]
    pub fn helm(&self, words: &str) {
        let helm = shell(&format!("helm --namespace {} {words} --timeout 5m", self.namespace));
        if helm.code != Some(0) {
            eprintln!("{}", self.kubectl("describe pods"));
            eprintln!(
                "{:?}",
                shell(&format!("kubectl -n {} logs -l app.kubernetes.io/name", self.namespace))
            );
        }
        helm.exits(0);
    }

    #[track_caller]
    pub fn install(&self, flags: &str) {
        let chart = format!("{PACKAGING}/helm/nodewell --set images.registry={REGISTRY}");
        self.helm(&format!("upgrade --install nodewell {chart} --reuse-values --wait {flags}"));
    }

    #[track_caller]
    pub fn kubectl(&self, words: &str) -> String {
        kubectl(&format!("--namespace {} {words}", self.namespace))
    }

    pub fn pods(&self) -> Vec<Value> {
        object(&format!("pods --namespace {}", self.namespace))["items"].as_array().unwrap().clone()
    }
}

/// The aggregator's is large, so only the first node gets it.
fn load_images() {
    let build = format!("{PACKAGING}/images/build.sh {} {REGISTRY}/", built("bin").display());
    let names = shell(&build).exits(0).stdout;
    let all: Vec<_> = names.lines().collect();
    let [agent, aggregator, ..] = all[..] else { panic!("{names}") };
    for (image, node) in [(agent, NODES[0]), (agent, NODES[1]), (aggregator, NODES[0])] {
        let import = format!("{} ctr --namespace k8s.io images import -", on_node(node));
        shell(&format!("docker save {image} | {import}")).exits(0);
    }
    shell(&format!("docker rmi {}", all.join(" "))).exits(0);
}
