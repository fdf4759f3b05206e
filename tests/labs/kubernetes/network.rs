//! Finding out whether NetworkPolicies are enforced. The lab's network plugin enforces none.

use std::process::Command;

use nodewell_tests::runs::{IMAGE, Rig};
use nodewell_tests::{Daemon, finish, nodewell, wait_for, wait_until};
use serde_json::Value;

use crate::Namespace;

fn doctor(namespace: &Namespace, args: &[&str]) -> Command {
    let mut command = nodewell();
    command.args(["doctor", "--disk-floor=1MiB", "--kubeconfig"]).arg(namespace.kubeconfig());
    command.arg("--state-dir").arg(namespace.dir.path()).args(args);
    command
}

fn list(namespace: &Namespace, kinds: &str) -> Vec<Value> {
    let list = namespace.kubectl(&["get", kinds, "--output=json"]);
    serde_json::from_value(serde_json::from_str::<Value>(&list).unwrap()["items"].take()).unwrap()
}

#[test]
fn serve_finds_that_nothing_is_enforced_and_each_log_says_what_is_known() {
    let rig = Rig::with_workflow(Namespace::without_quota(), "steps: [{run: 'true'}]");
    rig.run(&[]).exits(0).says("But only `serve` and `doctor` check whether");
    assert_eq!(list(&rig.backend, "jobs"), [""; 0]);
    let mut server = rig.serve(&[]);
    server.daemon.wait_for_line("the cluster does not enforce NetworkPolicies");
    let id = server.run_id("ci", &rig.repo.commit());
    server.ends_as(&id, "success");
    assert!(server.log(&id).contains("But the cluster does not enforce NetworkPolicies\n"));
    wait_until("nothing to be left", || list(&rig.backend, "jobs,pods,networkpolicies").is_empty());
}

#[test]
fn doctor_tells_a_policy_that_is_not_enforced_from_one_that_it_cannot_check() {
    let namespace = Namespace::without_quota();
    let doctor = |args| finish(&mut doctor(&namespace, args));
    doctor(&["--default-image", IMAGE]).exits(1).says("does not enforce NetworkPolicies");
    doctor(&["--pulls"]).exits(1).says("could not be checked: there is no image");
    assert_eq!(list(&namespace, "jobs,pods,networkpolicies"), [""; 0]);
}

#[test]
fn doctor_sees_a_policy_that_is_enforced() {
    let namespace = Namespace::without_quota();
    let mut doctor = Daemon::start(&mut doctor(&namespace, &["--default-image", IMAGE]));
    // The test is the network plugin: it cuts off the pod whose policy allows nothing.
    let name = wait_for("a closed policy", || {
        let mut policies = list(&namespace, "networkpolicies").into_iter();
        let closed = policies.find(|policy| policy["spec"]["egress"].is_null())?;
        Some(closed["metadata"]["name"].as_str()?.to_owned())
    });
    let is_in_pod = |process: &std::fs::DirEntry| {
        let arguments = std::fs::read_to_string(process.path().join("cmdline"));
        arguments.is_ok_and(|it| it.starts_with("sh\0-c\0") && it.ends_with(&format!("{name}\0")))
    };
    let process = std::fs::read_dir("/proc").unwrap().flatten().find(is_in_pod).unwrap();
    let network = format!("--net={}/ns/net", process.path().display());
    finish(Command::new("nsenter").args([&network, "ip", "link", "set", "eth0", "down"])).exits(0);
    assert!(doctor.wait_for_exit().success());
    assert!(doctor.output().contains("the cluster enforces NetworkPolicies"));
}
