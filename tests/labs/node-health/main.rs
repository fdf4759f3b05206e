//! Node health as a real API server shows it, written with the shipped role and no more.

use std::path::Path;
use std::process::Command;

use nix::sys::signal::Signal::{SIGKILL, SIGTERM};
use nodewell_tests::fleet::{Aggregator, Host};
use nodewell_tests::{finish, wait_for, wait_until};
use serde_json::{Value, json};

const ROLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../packaging/kubernetes/node-health.yaml");
const NODES: [&str; 2] = ["node1", "node2"];
const OUR_TAINT: &str = "nodewell.io/failing";

#[track_caller]
fn kubectl(words: &str) -> String {
    finish(Command::new("kubectl").args(words.split(' '))).exits(0).stdout
}

fn node(name: &str) -> Value {
    serde_json::from_str(&kubectl(&format!("get node {name} -o json"))).unwrap()
}

fn taints(name: &str) -> Vec<String> {
    let keys = kubectl(&format!("get node {name} -o jsonpath={{.spec.taints[*].key}}"));
    let mut keys: Vec<_> = keys.split_whitespace().map(str::to_owned).collect();
    keys.sort();
    keys
}

fn condition(name: &str, kind: &str) -> Value {
    let node = node(name);
    let mut conditions = node["status"]["conditions"].as_array().unwrap().iter();
    conditions.find(|condition| condition["type"] == kind).cloned().unwrap_or_default()
}

#[track_caller]
fn wait_for_condition(name: &str, status: &str, reason: &str) -> Value {
    wait_for(&format!("{name} to be {reason}"), || {
        Some(condition(name, "NodewellHealthy"))
            .filter(|is| is["status"] == status && is["reason"] == reason)
    })
}

/// The admin's kubeconfig, with a service account's token in place of its user.
fn write_kubeconfig(path: &Path, account: &str) {
    let mut config: Value =
        serde_json::from_str(&kubectl("config view --flatten --minify -o json")).unwrap();
    let token = kubectl(&format!("-n nodewell-system create token {account}"));
    config["users"][0]["user"] = json!({ "token": token.trim() });
    std::fs::write(path, config.to_string()).unwrap();
}

#[test]
fn grades_become_conditions_labels_and_taints() {
    finish(Command::new("kubectl").args(["apply", "-f", ROLE])).exits(0);
    kubectl("-n nodewell-system create serviceaccount powerless");
    kubectl("label node node2 nodewell.io/gpu.driver=set-by-a-person");
    kubectl("taint node node1 team=ci:PreferNoSchedule");

    let mut aggregator = Aggregator::start();
    let hosts = NODES.map(Host::new);
    let mut agents = hosts.each_ref().map(|host| host.start_agent(&aggregator));
    let kubeconfig = aggregator.dir.path().join("kubeconfig");
    let config = |more: &str| format!("[fleet.kubernetes]\nkubeconfig = {kubeconfig:?}\n{more}");

    // Without the role it says what is missing, and it takes a new credential by itself.
    write_kubeconfig(&kubeconfig, "powerless");
    aggregator.reconfigure(&config(""));
    aggregator.server.daemon.wait_for_line("cannot list resource \"nodes\"");
    assert!(condition("node1", "NodewellHealthy").is_null());
    write_kubeconfig(&kubeconfig, "nodewell-node-health");
    for name in NODES {
        wait_for_condition(name, "True", "ChecksPass");
    }
    let label = |name: &str, key: &str| {
        node(name)["metadata"]["labels"][format!("nodewell.io/{key}")].take()
    };
    assert_eq!([label("node1", "gpu.driver"), label("node1", "gpu.count")], ["amdgpu", "1"]);
    assert_eq!(label("node2", "gpu.driver"), "set-by-a-person");

    // A failure is a condition and an event. A taint needs its own opt-in.
    hosts[0].set_gpu(false);
    let failing = wait_for_condition("node1", "False", "ChecksFail");
    assert!(failing["message"].as_str().unwrap().contains("fail: gpu.driver card0"));
    wait_until("an event", || {
        kubectl("describe node node1")
            .lines()
            .any(|line| line.contains("Warning") && line.contains("ChecksFail"))
    });
    assert_eq!(condition("node1", "Ready")["status"], "True");
    assert_eq!(taints("node1"), ["team"]);
    aggregator.reconfigure(&config("taint = true\nmax_tainted_percent = 50"));
    wait_until("a taint", || taints("node1") == [OUR_TAINT, "team"]);

    // A second failure is over the share, even for an aggregator that has just started.
    aggregator.stop(SIGKILL);
    hosts[1].set_gpu(false);
    aggregator.start_again();
    wait_for_condition("node2", "False", "ChecksFail");
    wait_until("the alarm", || {
        aggregator.json("/api/v1/alarms")["alarms"][0]["name"] == "fleet.taint_limit"
    });
    assert_eq!(taints("node2"), [""; 0]);

    // A person takes the taint off. It stays off, and its place goes to the other node.
    kubectl(&format!("taint node node1 {OUR_TAINT}-"));
    wait_until("the other taint", || taints("node2") == [OUR_TAINT]);
    hosts[1].set_gpu(true);
    wait_for_condition("node2", "True", "ChecksPass");
    assert_eq!(taints("node2"), [""; 0]);
    agents[1].stop(SIGTERM);
    wait_for_condition("node2", "Unknown", "AgentLeft");
    assert_eq!(taints("node1"), ["team"]);
    assert_eq!(label("node2", "gpu.driver"), "set-by-a-person");
}
