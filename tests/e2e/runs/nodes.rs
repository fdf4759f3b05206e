//! Runs and their node's health, where the one node is the aggregator's host.

use nix::sys::signal::Signal;
use nodewell_tests::fleet::{Aggregator, Host};
use nodewell_tests::placement::{assert_within_a_tenth, burn};
use nodewell_tests::runs::{Rig, ShellBackend};
use nodewell_tests::{Daemon, wait_until};
use serde_json::{Value, json};

use super::{PASSES, gated_step, open_gate, rig};

struct Bench {
    _agent: Daemon,
    server: Aggregator,
    host: Host,
    node: String,
    rig: Rig<ShellBackend>,
}

impl Bench {
    fn start(flags: &[&str]) -> Self {
        Self::sampling_every("200ms", flags)
    }

    fn sampling_every(interval: &str, flags: &[&str]) -> Self {
        let (rig, node) = (rig(), nodewell_agent::monitor::host_name(None).unwrap());
        rig.repo.commit();
        let host = Host::new(&node).with_nvme();
        let server = Aggregator::from_command(&mut rig.serve_command(flags));
        let agent = Daemon::start(host.agent(&server).env("NODEWELL_AGENT_INTERVAL", interval));
        server.wait_for_node(&node, "grade", "pass");
        Self { _agent: agent, server, host, node, rig }
    }

    fn push(&self, yaml: &str) -> String {
        self.server.run_id("ci", &self.rig.repo.workflow("ci", yaml).commit())
    }

    fn wait_for_reason(&self, id: &str, words: &str) {
        wait_until(words, || self.server.run(id)["reason"].to_string().contains(words));
    }

    /// A run that fails once `damage` has been done and seen.
    fn fail_after(&self, keys: &str, damage: impl FnOnce(&Host)) -> Value {
        let _ = std::fs::remove_file(self.rig.path("gate"));
        let id =
            self.push(&format!("{keys}\nsteps: [{}, {{run: exit 1}}]", gated_step(&self.rig, "")));
        self.server.wait_for_output(&id, "started");
        damage(&self.host);
        self.server.wait_for_node(&self.node, "grade", "fail");
        open_gate(&self.rig);
        self.server.ends_as(&id, "failure")
    }
}

#[test]
fn a_gpu_that_goes_is_blamed_only_for_the_run_that_needs_it() {
    let bench = Bench::start(&["--retries=0"]);
    let plain = bench.fail_after("", |host| host.set_gpu(false));
    assert_eq!(plain["cause"], "code", "{plain:#}");
    bench.host.set_gpu(true);
    bench.server.wait_for_node(&bench.node, "grade", "pass");

    let run = bench.fail_after("needs: {gpu: amdgpu}", |host| host.set_gpu(false));
    assert_eq!(run["cause"], "node", "{run:#}");
    assert!(run["evidence"][1]["summary"].to_string().contains("gpu.driver card0 began to fail"));
    let steps = &run["attempt_history"][0]["steps"];
    assert_eq!(steps[1]["node_state"]["problems"][0]["check"], "gpu.driver", "{steps:#}");
    let shown = bench.server.cli(&["runs", run["id"].as_str().unwrap()]).exits(0);
    shown.says("began to fail").says("exit 1");
}

#[test]
fn a_nodes_fault_leaves_the_run_queued_and_its_attempt_on_record() {
    let bench = Bench::start(&[]);
    let (gate, flag) = (gated_step(&bench.rig, ""), bench.rig.path("tried"));
    let once = format!("test -e {0} || {{ touch {0}; exit 1; }}", flag.display());
    let id = bench.push(&format!("steps: [{gate}, {{run: '{once}'}}]"));
    bench.server.wait_for_output(&id, "started");
    // The step may fail before the agent has told of the drive.
    bench.host.set_nvme_read_only(true);
    open_gate(&bench.rig);
    let run = bench.server.ends_as(&id, "success");
    let first = &run["attempt_history"][0];
    assert_eq!(
        json!([first["status"], first["cause"], run["attempts"]]),
        json!(["failure", "node", 2])
    );
    assert!(bench.server.log(&id).contains("cause node: step"), "{}", bench.server.log(&id));
    let on_node = |node: &str| {
        bench.server.json(&format!("/api/v1/runs?node={node}"))["runs"][0]["id"].clone()
    };
    assert_eq!([on_node(&bench.node), on_node("other")], [json!(id), Value::Null]);
}

#[test]
fn a_failed_step_has_the_agent_sample_at_once() {
    let bench = Bench::sampling_every("1h", &["--retries=0"]);
    let id = bench.push(&format!("steps: [{}, {{run: exit 1}}]", gated_step(&bench.rig, "")));
    bench.server.wait_for_output(&id, "started");
    bench.host.set_nvme_read_only(true);
    open_gate(&bench.rig);
    assert_eq!(bench.server.ends_as(&id, "failure")["cause"], "node");
}

#[test]
fn an_unmet_need_is_named_and_ends_the_run_at_the_start_timeout() {
    let bench = Bench::start(&["--start-timeout=5s", "--jobs=1"]);
    bench
        .server
        .ends_as(&bench.push(&format!("needs: {{gpu: true, disk: ssd}}\n{PASSES}")), "success");
    let id = bench.push(&format!("needs: {{gpu: nvidia}}\n{PASSES}"));
    bench.wait_for_reason(&id, "it needs a GPU with the driver nvidia");
    let plain = bench.server.run_id("plain", &bench.rig.repo.workflow("plain", PASSES).commit());
    bench.server.ends_as(&plain, "success");
    let run = bench.server.ends_as(&bench.server.run_id("ci", ""), "error");
    assert_eq!(json!([run["cause"], run["attempts"]]), json!(["infrastructure", 0]));
    let waited = [&run, &bench.server.run(&plain)]
        .map(|it| it["finished_at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap());
    assert!(waited[1] < waited[0], "the run that waited for a GPU held the only slot");
}

#[test]
fn a_quarantine_by_hand_holds_runs_and_outlasts_a_restart() {
    let mut bench = Bench::start(&[]);
    let node = &*bench.node.clone();
    bench.server.cli(&["nodes", "quarantine", "nobody"]).exits(3).says("there is no node");
    bench.server.cli(&["nodes", "release", node]).exits(3).says("is not in quarantine");
    bench.server.cli(&["nodes", "quarantine", node, "--for", "0s"]).exits(3).says("above zero");
    bench.server.cli(&["nodes", "quarantine", node, "--reason", "new fans"]).exits(0);
    bench.server.wait_for_events(node, "note", 2, "summary");
    bench.server.stop(Signal::SIGTERM);
    bench.server = Aggregator::from_command(&mut bench.rig.serve_command(&[]));

    bench.server.cli(&["nodes"]).exits(0).says("quarantined");
    bench.server.cli(&["nodes", "placement"]).exits(0).says("new fans");
    let id = bench.push(PASSES);
    bench.wait_for_reason(&id, "it is quarantined (new fans)");
    bench.server.cli(&["nodes", "release", node]).exits(0);
    assert_eq!(bench.server.ends_as(&id, "success")["attempts"], 1);
}

#[test]
fn the_embedded_agents_name_is_the_node_of_a_shell_run() {
    let (rig, host) = (Rig::with_workflow(ShellBackend, PASSES), Host::new("box"));
    let root = host.root();
    let mut command = rig.serve_command(&["--agent-root", root.to_str().unwrap()]);
    let server = Aggregator::from_command(command.env_remove("NODEWELL_NO_AGENT"));
    server.wait_for_node("box", "grade", "pass");
    let run = server.ends_as(&server.run_id("ci", &rig.repo.commit()), "success");
    assert_eq!(run["node"], "box");
    assert_eq!(run["attempt_history"][0]["node_state"]["grade"], "pass");
}

#[test]
fn a_shell_run_is_measured_step_by_step_by_its_process_tree() {
    let yaml = "steps:
- {name: burn, run: 'BURN'}
- {name: hold, shell: sh, run: 'dd if=/dev/zero bs=200M count=1 2>/dev/null | { head -c 1; sleep 2; }'}
- {name: idle, run: 'true'}";
    let rig = Rig::with_workflow(ShellBackend, &yaml.replace("BURN", &burn(1)));
    let server = rig.serve(&[]);
    let id = server.run_id("ci", "");
    let attempt = server.ends_as(&id, "success")["attempt_history"][0].take();
    let [burn, hold, idle] = [0, 1, 2].map(|step| &attempt["steps"][step]);
    assert_within_a_tenth("CPU", &burn["usage"]["cpu_seconds"], 1.0);
    assert_within_a_tenth("memory", &hold["usage"]["peak_working_set_bytes"], f64::from(200 << 20));
    assert!(idle["usage"]["cpu_seconds"].as_f64().unwrap() < 0.1, "{idle:#}");
    assert!(idle["usage"]["peak_working_set_bytes"].as_u64().unwrap() < 20 << 20, "{idle:#}");
    assert!(attempt["samples"].as_array().unwrap().len() > 3 && attempt["node_state"].is_null());
    let [start, end] = ["log_start", "log_end"].map(|key| idle[key].as_u64().unwrap() as usize);
    assert_eq!(server.log(&id)[start..end].trim(), "==> step 3/3: idle");
}

#[test]
fn an_operators_own_check_reaches_blame_and_placement() {
    const FILE: &str = "run/nodewell/checks/nfs.json";
    let bench = Bench::start(&["--retries=0"]);
    let failing = r#"{"checks": [{"id": "custom.nfs", "grade": "fail", "summary": "no answer"}]}"#;
    let run = bench.fail_after("", |host| host.tree.write(FILE, failing));
    assert_eq!(run["cause"], "node", "{run:#}");
    let placement = || bench.server.text("/api/v1/placement");
    assert!(placement().contains("custom.nfs"), "{}", placement());
    bench.host.tree.remove(FILE);
    wait_until("its end", || !placement().contains("custom.nfs"));
}

#[test]
fn a_drain_waits_for_the_runs_that_are_there_and_lets_no_other_start() {
    let bench = Bench::start(&[]);
    let first = bench.push(&format!("steps: [{}]", gated_step(&bench.rig, "")));
    bench.server.wait_for_output(&first, "started");
    let drain = ["nodes", "drain", &bench.node, "--reason=new fans"];
    let at_once = bench.server.cli(&[&drain[..], &["--no-wait"]].concat());
    at_once.exits(0).says(&format!("still has {first}"));

    let commit = bench.rig.repo.git(&["rev-parse", "HEAD"]);
    bench.rig.repo.git(&["branch", "other", &commit]);
    let second = nodewell_tests::wait_for("the other branch's run", || {
        let runs = bench.server.runs();
        Some(runs.iter().find(|run| run["ref"] == "refs/heads/other")?["id"].as_str()?.to_owned())
    });
    bench.wait_for_reason(&second, "it is drained (new fans)");
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| {
            bench.server.cli(&drain).exits(0).says("its runs have ended");
            bench.server.run(&first)["status"].take()
        });
        bench.server.wait_for_events(&bench.node, "note", 3, "summary");
        open_gate(&bench.rig);
        assert_eq!(waiting.join().unwrap(), "success");
    });
    assert_eq!(bench.server.run(&second)["attempts"], 0);
    bench.server.cli(&["nodes", "undrain", &bench.node]).exits(0).says("takes all runs");
    bench.server.ends_as(&second, "success");
}
