//! A node proves itself, where the one node is the aggregator's host.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::Signal::{SIGHUP, SIGTERM};
use nodewell_tests::fleet::{Aggregator, Host};
use nodewell_tests::runs::{Rig, ShellBackend};
use nodewell_tests::{Daemon, finish, wait_for, wait_until};
use serde_json::Value;

use super::{PASSES, gated_step, open_gate, rig};

const SHIPPED: &str = include_str!("../../../packaging/proof.yml");

struct Bench {
    _agent: Daemon,
    server: Aggregator,
    _host: Host,
    node: String,
    rig: Rig<ShellBackend>,
}

fn config(more: &str) -> String {
    let proof = format!("proof = {{repo = 'acme/app', workflow = 'proof'{more}}}");
    format!("[placement]\nprobation_after = '1s'\n[[group]]\nname = 'all'\nnodes = ['*']\n{proof}")
}

impl Bench {
    fn start(rig: Rig<ShellBackend>, proof: &str, config: &str) -> Self {
        let node = nodewell_agent::monitor::host_name(None).unwrap();
        rig.repo.workflow("proof", &format!("on: asked\n{proof}")).commit();
        rig.set_config(config);
        let (host, server) =
            (Host::new(&node), Aggregator::from_command(&mut rig.serve_command(&[])));
        let agent = host.start_agent(&server);
        server.wait_for_node(&node, "state", "online");
        Self { _agent: agent, server, _host: host, node, rig }
    }

    fn push(&self) -> String {
        self.server.run_id("ci", &self.rig.repo.workflow("ci", PASSES).commit())
    }

    fn wait_for_log(&self, text: &str) {
        wait_until(text, || self.server.cli(&["nodes", "proof", &self.node]).stdout.contains(text));
    }

    fn wait_for_pass_after(&self, earlier: &Value) -> Value {
        wait_for("a pass", || {
            Some(self.server.node(&self.node)["proof"]["passed_at"].take())
                .filter(|at| at != earlier)
        })
    }
}

#[test]
fn a_node_takes_runs_only_once_it_has_passed_after_joining_and_after_a_repair() {
    let rig = rig();
    let (broken, gated) = (rig.path("broken"), gated_step(&rig, ""));
    let proof = format!("steps: [{gated}, {{name: sums, run: 'test ! -e {}'}}]", broken.display());
    let bench = Bench::start(rig, &proof, &config(""));
    let Bench { server, node, rig, .. } = &bench;
    bench.wait_for_log("started");
    let held = bench.push();
    wait_until("its reason", || {
        server.run(&held)["reason"].to_string().contains("it has yet to pass its proof")
    });
    open_gate(rig);
    server.ends_as(&held, "success");
    assert!(server.node(node)["proof"]["seconds"].is_number());

    server.cli(&["nodes", "drain", node, "--reason=fans"]).exits(0);
    fs::write(&broken, "").unwrap();
    server.cli(&["nodes", "undrain", node]).exits(0).says("no runs: it has yet to pass its proof");
    let problem = server.wait_for_node(node, "grade", "fail")["problems"][0].take();
    assert!(
        problem["id"] == "fleet.proof" && problem["summary"].to_string().contains("sums"),
        "{problem}"
    );
    let held = bench.push();
    wait_until("its reason", || server.run(&held)["reason"].to_string().contains("no node is fit"));
    fs::remove_file(&broken).unwrap();
    assert_eq!(server.ends_as(&held, "success")["attempts"], 1);
    assert_eq!(server.wait_for_events(node, "grade", 2, "to"), ["fail".into(), Value::Null]);
    assert_eq!(server.runs().len(), 2, "a proof is no run");
}

#[test]
fn a_node_in_service_keeps_working_when_a_proof_is_first_asked_and_repeats_it_on_schedule() {
    let bench = Bench::start(rig(), PASSES, "");
    let Bench { server, node, rig, .. } = &bench;
    let busy = server.run_id(
        "ci",
        &rig.repo.workflow("ci", &format!("steps: [{}]", gated_step(rig, ""))).commit(),
    );
    server.wait_for_output(&busy, "started");
    rig.set_config(&config(", every = '1s'"));
    server.daemon.signal(SIGHUP);
    wait_until("the reload", || server.node(node)["proof"].is_object());
    server.wait_for_standing(node, "all");
    open_gate(rig);
    let ended = server.ends_as(&busy, "success")["finished_at"].take();
    let first = bench.wait_for_pass_after(&Value::Null);
    let time = |at: &Value| at.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert!(time(&first) > time(&ended), "it waits until the node is idle");
    bench.wait_for_pass_after(&first);
}

#[test]
fn neither_a_drain_nor_a_stop_waits_for_a_proof_and_neither_fails_it() {
    let mut bench = Bench::start(rig(), "steps: [{run: 'echo started; sleep 600'}]", &config(""));
    bench.wait_for_log("started");
    bench.server.cli(&["nodes", "drain", &bench.node, "--reason=fans"]).exits(0);
    assert_eq!(bench.server.node(&bench.node)["grade"], "pass");
    bench.server.cli(&["nodes", "undrain", &bench.node]).exits(0);
    wait_until("the next try", || {
        let log = bench.server.cli(&["nodes", "proof", &bench.node]).stdout;
        log.contains("started") && !log.contains("called off")
    });
    assert!(bench.server.server.daemon.stop(SIGTERM).success());
}

#[test]
fn a_proof_that_cannot_be_run_is_an_alarm_and_one_that_fails_can_be_let_off() {
    let bench = Bench::start(rig(), "matrix: {N: [1, 2]}\nsteps: [{run: 'true'}]", &config(""));
    let Bench { server, node, rig, .. } = &bench;
    wait_until("the alarm", || {
        server.text("/api/v1/alarms").contains("no `after` and no `matrix`")
    });
    rig.repo.workflow("proof", "on: asked\nsteps: [{run: 'false'}]").commit();
    server.wait_for_node(node, "grade", "fail");
    assert!(!server.text("/api/v1/alarms").contains("runs.proof"));

    rig.repo.workflow("proof", "steps: wrong").commit();
    wait_until("the alarm", || server.text("/api/v1/alarms").contains("runs.proof:acme/app:proof"));
    server.cli(&["nodes", "acknowledge", node, "fleet.proof", "--reason=its fault"]).exits(0);
    server.ends_as(&bench.push(), "success");
    rig.repo.workflow("proof", "on: asked\nsteps: [{run: 'true'}]").commit();
    wait_until("its end", || !server.text("/api/v1/alarms").contains("runs.proof"));

    rig.set_config(&config("").replace("acme/app", "acme/typo"));
    server.daemon.signal(SIGHUP);
    wait_until("the refusal", || {
        server.daemon.output().contains("not the name of a watched repository")
    });
}

#[test]
fn the_shipped_proof_passes_here_and_fails_where_one_byte_changes() {
    let rig = rig();
    rig.repo.workflow("proof", SHIPPED).commit();
    let run = || finish(&mut rig.run_command(&["--workflow", "proof"]));
    run().exits(0);
    let tools = rig.path("tools");
    for (tool, words) in [
        ("gzip", "got a wrong answer"),
        ("tail", "read from memory is not"),
        ("dd", "read from the disk is not"),
    ] {
        let _ = fs::remove_dir_all(&tools);
        fs::create_dir(&tools).unwrap();
        fs::write(
            tools.join(tool),
            format!("#!/bin/sh\nPATH=${{PATH#*:}}\n{tool} \"$@\" | LC_ALL=C sed 1s/1/2/\n"),
        )
        .unwrap();
        fs::set_permissions(tools.join(tool), fs::Permissions::from_mode(0o755)).unwrap();
        let with_tool = format!("    run: |\n      PATH={}:$PATH\n", tools.display());
        rig.repo.workflow("proof", &SHIPPED.replace("    run: |\n", &with_tool)).commit();
        run().exits(1).says(words);
    }
}
