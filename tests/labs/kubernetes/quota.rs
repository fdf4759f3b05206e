//! ResourceQuotas and LimitRanges.

use std::time::{Duration, Instant};

use nodewell_tests::runs::{IMAGE, Rig};
use nodewell_tests::{Server, wait_until};
use serde_json::json;

use crate::{GATED, Namespace};

const QUICK: &str = "steps: [{run: exit}]";

/// With no default image, so that no check of the network policy takes a pod.
fn serve(rig: &Rig<Namespace>, flags: &[&str]) -> Server {
    Server::start(rig.serve_command(flags).arg("--retries=0").env_remove("NODEWELL_DEFAULT_IMAGE"))
}

fn waiting_run(server: &Server, workflow: &str) -> String {
    let id = server.run_id(workflow, "");
    server.wait_for_reason(&id, "quota is full: exceeded quota: ci");
    id
}

#[test]
fn runs_wait_in_order_and_for_as_long_as_an_earlier_one_has_the_pod() {
    const LIMIT: Duration = Duration::from_secs(20);
    let rig = Rig::new(Namespace::without_quota());
    rig.backend.set_quota("pods=1");
    let asked = |steps| format!("on: {{asked: {{}}}}\nimage: {IMAGE}\n{steps}");
    rig.repo.workflow("long", &asked(GATED));
    rig.repo.workflow("first", &asked(QUICK)).workflow("second", &asked(QUICK)).commit();
    let server = serve(&rig, &["--start-timeout=20s"]);
    let start =
        |name| wait_until("a start", || server.cli(&["start", "acme/app", name]).code == Some(0));
    start("long");
    let long = server.run_id("long", "");
    server.wait_for_output(&long, "started");
    let waiting = ["first", "second"].map(|name| {
        start(name);
        waiting_run(&server, name)
    });
    let since = Instant::now();
    wait_until("the limit to pass", || since.elapsed() > LIMIT);
    let running = ["get", "pods", "--output=name"];
    assert_eq!(rig.backend.kubectl(&running).lines().count(), 1);
    rig.backend.open_gate();
    server.ends_as(&long, "success");
    let [first, second] = waiting.map(|id| {
        let ended = server.ends_as(&id, "success")["finished_at"].take();
        ended.as_str().unwrap().parse::<jiff::Timestamp>().unwrap()
    });
    assert!(first < second);
    assert_eq!(rig.leftovers(), [""; 0]);
}

#[test]
fn a_run_starts_once_others_make_room_for_its_job() {
    let rig = Rig::with_workflow(Namespace::without_quota(), &format!("image: {IMAGE}\n{QUICK}"));
    rig.backend.set_quota("count/jobs.batch=0");
    let server = serve(&rig, &[]);
    let id = waiting_run(&server, "ci");
    rig.backend.kubectl(&["delete", "quota", "ci"]);
    server.ends_as(&id, "success");
}

#[test]
fn the_check_of_the_network_gives_way_when_there_is_no_room_for_it() {
    let rig = Rig::with_workflow(Namespace::without_quota(), QUICK);
    rig.backend.set_quota("pods=1");
    let mut server = rig.serve(&["--retries=0", "--start-timeout=40s"]);
    server.daemon.wait_for_line("could not be checked: the check needs room for two pods");
    server.ends_as(&server.run_id("ci", ""), "success");
}

#[test]
fn a_pod_and_its_service_are_fitted_to_a_limit_range() {
    let yaml = "services: {web: {image: '127.0.0.1:5000/lab/web:1'}}\n\
                steps: [{run: 'echo $(cat /sys/fs/cgroup/memory/memory.limit_in_bytes) bytes'}]";
    let rig = Rig::with_workflow(Namespace::new(), yaml);
    let of_container = json!({
        "type": "Container",
        "min": {"memory": "200Mi"},
        "max": {"memory": "1Gi", "ephemeral-storage": "1500M"},
        "default": {"cpu": "200m"},
        "maxLimitRequestRatio": {"memory": "3"},
    });
    let limits = json!([of_container, {"type": "Pod", "max": {"memory": "1536Mi"}}]);
    rig.backend.create(&json!({
        "apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "ci"}, "spec": {"limits": limits},
    }));
    rig.run(&[]).exits(0).says("\n805306368 bytes\n");

    let as_released = r#"--patch=[{"op": "remove", "path": "/rules/6"}]"#;
    rig.backend.kubectl(&["patch", "role", "nodewell-runner", "--type=json", as_released]);
    rig.run(&[]).exits(2).says("cpu limit of 200m").says("kubeconfig create` again");
}
