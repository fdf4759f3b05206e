//! The failure matrix of `docs/failures.md`. The token's row is in `credential.rs`.

use std::process::Command;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use nodewell_tests::registry::{INDEX_TYPE, foreign_index};
use nodewell_tests::runs::{IMAGE, Rig};
use nodewell_tests::{Daemon, Server, finish, wait_until};
use serde_json::json;

use crate::relay::Relay;
use crate::{GATED, Namespace};
use nodewell_tests::cluster::{cluster_script, lab_variable};

struct Case {
    rig: Rig<Namespace>,
    server: Server,
    id: String,
    since: Instant,
}

#[track_caller]
pub fn assert_quick(what: &str, since: Instant, seconds: u64) {
    println!("{:.1} s: {what}", since.elapsed().as_secs_f64());
    assert!(since.elapsed() < Duration::from_secs(seconds), "{what} took {:?}", since.elapsed());
}

fn rig(yaml: &str) -> Rig<Namespace> {
    let image =
        if yaml.starts_with("image:") { String::new() } else { format!("image: {IMAGE}\n") };
    Rig::with_workflow(Namespace::new(), &(image + yaml))
}

impl Case {
    /// One attempt, so that the run ends as that does.
    fn start(rig: Rig<Namespace>, flags: &[&str]) -> Self {
        let mut serve = rig.serve_command(flags);
        // With no image, no check of the network policy makes pods beside the one that is timed.
        let server =
            Server::start(serve.env("NODEWELL_RETRIES", "0").env_remove("NODEWELL_DEFAULT_IMAGE"));
        Self { id: server.run_id("ci", ""), rig, server, since: Instant::now() }
    }

    /// The clock starts again once the step is running.
    fn started(self) -> Self {
        self.server.wait_for_output(&self.id, "started");
        Self { since: Instant::now(), ..self }
    }

    #[track_caller]
    fn ends(&self, status: &str, cause: &str, words: &str, within_seconds: u64) {
        let run = self.server.ends_as(&self.id, status);
        assert_quick(words, self.since, within_seconds);
        let log = self.server.log(&self.id);
        assert!(run["reason"].as_str().unwrap().contains(words), "{run:#}");
        assert_eq!(run["cause"], cause, "{run:#}");
        assert!(log.lines().last().unwrap().contains(words) && !log.contains("\nlater\n"), "{log}");
        assert_eq!(self.rig.leftovers(), [""; 0]);
    }
}

#[test]
fn a_missing_image_a_denied_pull_and_another_architecture_are_told_apart() {
    let dir = tempfile::tempdir().unwrap();
    let conf = format!("/v2/private:user:password\n.index:{INDEX_TYPE}\n");
    std::fs::write(dir.path().join("conf"), conf).unwrap();
    let (manifests, (index, digest)) = (dir.path().join("v2/foreign/manifests"), foreign_index());
    std::fs::create_dir_all(&manifests).unwrap();
    for name in ["1.index", &digest] {
        std::fs::write(manifests.join(name), &index).unwrap();
    }
    let mut registry = Command::new("nsenter");
    registry.arg(format!("--net=/run/netns/{}-node1", lab_variable("LAB_NAME")));
    registry
        .args(["busybox", "httpd", "-f", "-p", "127.0.0.1:5000", "-c", "conf"])
        .current_dir(&dir);
    let _registry = Daemon::start(&mut registry);
    let case = |name| Case::start(rig(&format!("image: 127.0.0.1:5000/{name}\n{GATED}")), &[]);
    case("missing:1").ends(
        "error",
        "code",
        "the image 127.0.0.1:5000/missing:1 does not exist",
        30,
    );
    case("private:1").ends("error", "infrastructure", "127.0.0.1:5000/private:1 was denied", 30);
    case("foreign:1.index").ends("error", "code", "is not built for the node's architecture", 30);
}

#[test]
fn a_pod_that_cannot_be_scheduled_waits_with_the_schedulers_words() {
    let case =
        Case::start(rig(&format!("resources: {{cpu: 1000}}\n{GATED}")), &["--start-timeout=15s"]);
    wait_until("the reason to show", || {
        let run = case.server.run(&case.id);
        run["status"] == "running" && run["reason"].to_string().contains("Insufficient cpu")
    });
    case.ends("error", "infrastructure", "Insufficient cpu", 35);
    assert!(case.since.elapsed() > Duration::from_secs(14));
}

#[test]
fn a_refusal_by_pod_security_is_quoted() {
    let rig = rig(GATED);
    let restricted = "pod-security.kubernetes.io/enforce=restricted";
    rig.backend.kubectl(&["label", "--overwrite", "namespace", &rig.backend.name, restricted]);
    Case::start(rig, &[]).ends("error", "infrastructure", "violates PodSecurity", 15);
}

fn under_quota(hard: &str) -> Rig<Namespace> {
    let rig = Rig::with_workflow(Namespace::without_quota(), &format!("image: {IMAGE}\n{GATED}"));
    rig.backend.set_quota(hard);
    rig
}

#[test]
fn a_quota_that_stays_full_is_waited_for_and_one_that_is_too_small_is_not() {
    let case = Case::start(under_quota("pods=0"), &["--start-timeout=8s"]);
    case.ends("error", "infrastructure", "within 8s: the namespace's quota is full: exceeded", 30);
    assert!(case.since.elapsed() > Duration::from_secs(7));
    let case = Case::start(under_quota("limits.memory=4Gi"), &[]);
    case.ends("error", "infrastructure", "more than the namespace's whole quota", 15);
}

fn failing_step(keys: &str, step: &str) -> Rig<Namespace> {
    rig(&format!("{keys}\nsteps:\n- run: echo started\n- {{name: s, {step}}}\n- run: echo later"))
}

#[test]
fn a_step_that_exits_nonzero_or_times_out_is_a_failure() {
    let case = |step| Case::start(failing_step("", step), &[]).started();
    case("run: exit 9").ends("failure", "code", "failed with exit code 9", 20);
    case("run: sleep 600, timeout: 2s").ends("failure", "code", "timed out after 2s", 25);
}

#[test]
fn running_out_of_memory_is_a_failure_whether_the_process_or_the_container_dies() {
    let case = |step| Case::start(failing_step("resources: {memory: 32MiB}", step), &[]).started();
    case("run: dd if=/dev/zero of=/dev/null bs=200M count=1").ends(
        "failure",
        "code",
        "\"s\" ran out of memory",
        30,
    );
    // The container's first process is made the victim, which ends all of it, as cgroup v2 does.
    let whole = "run: 'echo 1000 >/proc/1/oom_score_adj; \
                 exec dd if=/dev/zero of=/dev/shm/fill bs=4k'";
    case(whole).ends("failure", "code", "the container ran out of memory", 40);
}

#[test]
fn running_out_of_ephemeral_storage_is_a_failure() {
    let rig = failing_step("", "run: 'head -c 50000000 /dev/zero >big; sleep 600'");
    rig.set_config("[sizes.default]\nstorage = '20MiB'");
    Case::start(rig, &[]).started().ends(
        "failure",
        "code",
        "went over its limit of ephemeral storage",
        80,
    );
}

#[test]
fn with_no_restart_a_killed_runners_job_ends_by_itself() {
    let mut case = Case::start(rig(GATED), &[]).started();
    assert!(case.rig.backend.only("jobs")["spec"]["activeDeadlineSeconds"].is_u64());
    case.server.daemon.stop(Signal::SIGKILL);
    let ended = ["wait", "jobs", "--all", "--for=condition=Failed", "--timeout=60s"];
    case.rig.backend.kubectl(&ended);
    assert_quick("the Job ends with no runner", case.since, 30);
    case.rig.backend.kubectl(&["wait", "jobs", "--all", "--for=delete", "--timeout=100s"]);
    wait_until("the cluster to collect the rest", || case.rig.leftovers().is_empty());
}

fn lose_node(node: &str, keep_link: &str) {
    finish(cluster_script().args(["add-node", node, &format!("lab={node}")])).exits(0);
    let rig = rig("steps:\n- run: echo started; sleep 600\n- run: echo later");
    rig.set_config(&format!("[pod]\nnode_selector = {{lab = '{node}'}}\ntolerations = [{{key = 'lab', operator = 'Exists'}}]"));
    let case = Case::start(rig, &[]).started();
    finish(cluster_script().args(["kill-node", node]).env("KEEP_LINK", keep_link)).exits(0);
    case.ends("error", "node", &format!("node {node} was lost"), 60);
}

#[test]
fn a_node_whose_programs_die_is_an_error() {
    lose_node("node2", "1");
}

#[test]
fn a_node_whose_power_is_cut_is_an_error() {
    lose_node("node3", "0");
}

#[test]
fn a_job_that_is_deleted_during_a_step_is_an_error() {
    let case = Case::start(rig(GATED), &[]).started();
    case.rig.backend.kubectl(&["delete", "jobs", "--all", "--wait=false"]);
    case.ends("error", "infrastructure", "during step \"gated\", the Job nodewell-", 30);
    assert!(case.server.log(&case.id).ends_with("was deleted\n"));
}

#[test]
fn a_pod_that_is_evicted_during_a_step_is_an_error() {
    let case = Case::start(rig(GATED), &[]).started();
    let (namespace, file) = (&case.rig.backend, case.rig.path("eviction"));
    let pod = namespace.pod_name();
    std::fs::write(
        &file,
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}})
            .to_string(),
    )
    .unwrap();
    let route = format!("/api/v1/namespaces/{}/pods/{pod}/eviction", namespace.name);
    namespace.kubectl(&["create", "--raw", &route, "--filename", file.to_str().unwrap()]);
    case.ends("error", "infrastructure", "the pod was evicted", 30);
}

#[test]
fn no_step_runs_without_its_network_policy() {
    let rig = rig(GATED);
    let patch = json!([
        {"op": "test", "path": "/rules/5/resources/0", "value": "networkpolicies"},
        {"op": "remove", "path": "/rules/5"},
    ]);
    rig.backend.kubectl(&[
        "patch",
        "role",
        "nodewell-runner",
        "--type=json",
        "--patch",
        &patch.to_string(),
    ]);
    let case = Case::start(rig, &[]);
    case.ends("error", "infrastructure", "cannot apply the NetworkPolicy", 15);
    assert_eq!(case.rig.backend.kubectl(&["get", "events", "--output=name"]), "", "a Job was made");
}

#[test]
fn a_run_is_retried_once_the_api_server_is_back() {
    let rig = rig(GATED);
    let relay = Relay::in_front_of_api_server(&rig.backend);
    let case = Case::start(rig, &["--retries=1"]).started();
    let Case { rig, server, id, .. } = &case;
    relay.set_open(false);
    wait_until("the run to wait", || server.run(id)["reason"].to_string().contains("it waits"));
    assert_quick("the API server is away", case.since, 30);
    let first = server.run(id)["attempt_history"][0].take();
    assert_eq!(first["cause"], "infrastructure");
    assert!(first["reason"].to_string().contains("the API server cannot be reached"), "{first}");
    relay.set_open(true);
    wait_until("the step to start again", || server.log(id).matches("\nstarted\n").count() == 2);
    rig.backend.open_gate();
    assert_eq!(server.ends_as(id, "success")["attempts"], 2);
    assert_eq!(rig.leftovers(), [""; 0]);
}

#[test]
fn a_run_goes_on_while_the_git_remote_is_away() {
    let mut case = Case::start(rig(GATED), &[]).started();
    std::fs::rename(&case.rig.repo.path, case.rig.path("away")).unwrap();
    case.server.daemon.wait_for_line("cannot fetch");
    case.rig.backend.open_gate();
    case.server.ends_as(&case.id, "success");
    assert_eq!(case.rig.leftovers(), [""; 0]);
}
