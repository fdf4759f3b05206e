//! Runs that know their hardware, on a real cluster. Each agent's hardware is a tree of files that
//! the test changes, and its control groups are the node's own.

mod site;

use nodewell_tests::placement::{assert_within_a_tenth, burn};
use nodewell_tests::wait_until;
use serde_json::{Value, json};

use self::site::Site;

const PASSES: &str = "steps: [{run: 'true'}]";
const MIB: f64 = (1 << 20) as f64;

/// A step that does this on one node only. A node's pods have their own range of addresses.
fn only_on(node: &str, command: &str) -> String {
    let range = format!("10.78.{}.", &node["node".len()..]);
    format!("{{name: test, run: 'if ip address | grep -F {range} >/dev/null; then {command}; fi'}}")
}

fn attempts(runs: &[Value]) -> impl Iterator<Item = &Value> {
    runs.iter().flat_map(|run| run["attempt_history"].as_array().unwrap())
}

fn attempts_on(node: &str, runs: &[Value]) -> usize {
    attempts(runs).filter(|attempt| attempt["node"] == node).count()
}

/// Has the next run go to this node, by keeping it off the others until it is there.
fn push_to(site: &Site, node: &str, push: impl FnOnce() -> String) -> String {
    let others = || site.hosts.keys().filter(|other| *other != node);
    others().for_each(|other| drop(site.server.cli(&["nodes", "quarantine", other]).exits(0)));
    let id = push();
    wait_until("the run to be placed", || site.server.run(&id)["node"] == node);
    others().for_each(|other| drop(site.server.cli(&["nodes", "release", other]).exits(0)));
    id
}

#[test]
fn a_cluster_with_no_node_runs_what_was_pushed_once_one_joins() {
    let site = Site::bare("", &[]);
    for node in site.nodes() {
        site.kill(&node);
        site.forget(&node);
    }
    let id = site.push(PASSES);
    site.wait_for_reason(&id, "no nodes available");
    site.grow_to(3);
    let run = site.server.ends_as(&id, "success");
    assert_eq!(run["attempts"], 1);

    let note = format!("node {} has no agent of that name", run["node"].as_str().unwrap());
    assert!(site.server.log(&id).contains(&note));
    assert!(run["attempt_history"][0]["notes"].to_string().contains(&note));
    assert_eq!(site.server.json("/api/v1/placement")["without_agent"], json!([run["node"]]));
}

#[test]
fn a_node_whose_nvme_turns_read_only_gets_no_run_until_it_heals() {
    let (site, [sick, ..]) = Site::start("", &["--jobs=5"]);
    site.hosts[&sick].set_nvme_read_only(true);
    let standing = site.server.wait_for_standing(&sick, "none");
    assert!(standing["reasons"].to_string().contains("disk.smart nvme0 fails"), "{standing}");
    let runs = site.run_many(20, PASSES);
    assert!(runs.iter().all(|run| run["status"] == "success"), "{runs:#?}");
    assert_eq!(attempts_on(&sick, &runs), 0);

    site.hosts[&sick].set_nvme_read_only(false);
    site.server.wait_for_standing(&sick, "all");
    wait_until("a run on the healed node", || attempts_on(&sick, &site.run_many(3, PASSES)) > 0);
}

#[test]
fn a_run_that_burns_known_cpu_and_memory_is_reported_within_a_tenth() {
    let (site, _) = Site::start("", &[]);
    let yaml = "resources: {cpu: 0.5, memory: 1GiB}
steps:
- {name: burn, run: 'BURN'}
- {name: flash, run: 'dd if=/dev/zero of=/dev/null bs=100M count=1'}
- {name: cache, run: 'dd if=/dev/zero of=file bs=1M count=100; sync file; rm file'}
- {name: hold, shell: sh, run: 'dd if=/dev/zero bs=200M count=1 2>/dev/null | { head -c 1; sleep 4; }'}";
    let id = site.push(&yaml.replace("BURN", &burn(3)));
    let attempt = site.server.ends_as(&id, "success")["attempt_history"][0].take();
    println!("{}", site.server.cli(&["runs", &id]).exits(0).stdout);
    let [burn, flash, _, hold] = [0, 1, 2, 3].map(|step| &attempt["steps"][step]["usage"]);
    let (usage, seen) = (&attempt["usage"], &attempt["workload"]);
    let memory = "peak_working_set_bytes";
    assert_within_a_tenth("a step's CPU", &burn["cpu_seconds"], 3.0);
    assert_within_a_tenth("a short step's memory", &flash[memory], 100.0 * MIB);
    assert_within_a_tenth("a long step's memory", &hold[memory], 200.0 * MIB);
    assert_within_a_tenth("the run's memory", &usage[memory], 200.0 * MIB);
    assert_within_a_tenth("the agent's memory", &seen[memory], 200.0 * MIB);
    assert_within_a_tenth(
        "the agent's CPU",
        &seen["cpu_seconds"],
        usage["cpu_seconds"].as_f64().unwrap(),
    );
    assert!(burn["throttled_percent"].is_number() && seen["pod_uid"].is_string(), "{attempt:#}");
    assert_eq!(attempt["steps"][0]["node_state"]["grade"], "pass");
}

#[test]
fn a_size_that_is_too_large_gets_a_hint_and_one_too_small_is_the_codes_fault() {
    let (site, _) = Site::start("", &[]);
    let runs = site.run_many(5, &format!("resources: {{memory: 1GiB}}\n{PASSES}"));
    let hints = site.server.run(runs[0]["id"].as_str().unwrap())["hints"].take();
    assert!(
        hints[0]["summary"].as_str().unwrap().starts_with("asks for 1 GiB, peaked at"),
        "{hints}"
    );

    let greedy =
        "resources: {memory: 32MiB}\nsteps: [{run: 'dd if=/dev/zero of=/dev/null bs=99M count=1'}]";
    let run = site.server.ends_as(&site.push(greedy), "failure");
    let verdict = json!([run["cause"], run["attempts"], run["evidence"][1]["kind"]]);
    assert_eq!(verdict, json!(["code", 1, "own_limit"]), "{run:#}");
}

#[test]
fn a_run_that_fills_the_disks_of_two_nodes_is_the_codes_fault() {
    let (site, _) = Site::start("", &[]);
    let _small = site.shrink_disks();
    let id = site.push("steps: [{run: 'head -c 100000000 /dev/zero >big'}]");
    let run = site.server.ends_as(&id, "failure");
    let (first, second) = (&run["attempt_history"][0], &run["attempt_history"][1]);
    let verdict =
        json!([run["cause"], run["attempts"], first["cause"], first["evidence"][1]["kind"]]);
    assert_eq!(verdict, json!(["code", 2, "code", "disk"]), "{run:#}");
    assert_ne!(first["node"], second["node"]);
    assert_eq!(site.server.json("/api/v1/placement")["nodes"], json!([]));
}

#[test]
fn a_gpu_run_waits_for_the_device_plugin_and_for_a_sound_card() {
    let (site, nodes @ [.., with_gpu]) =
        &Site::start("[pod.gpu_resources]\namdgpu = 'lab.test/gpu'", &[]);
    let yaml = format!("needs: {{gpu: amdgpu}}\n{PASSES}");
    let id = site.push(&yaml);
    site.wait_for_reason(
        &id,
        "no node has a free lab.test/gpu: all are in use, or its device plugin",
    );
    // As a device plugin would, but on every node, so that only the agents tell them apart.
    let offer = json!({"status": {"capacity": {"lab.test/gpu": "1"}, "allocatable": {"lab.test/gpu": "1"}}});
    for node in nodes {
        let patch = [
            "patch",
            "node",
            node,
            "--subresource=status",
            "--type=merge",
            "--patch",
            &offer.to_string(),
        ];
        site.rig.backend.kubectl(&patch);
    }
    assert_eq!(site.server.ends_as(&id, "success")["node"], **with_gpu);

    site.hosts[with_gpu].set_nvme_read_only(true);
    site.server.wait_for_standing(with_gpu, "none");
    let id = site.push(&yaml);
    site.wait_for_reason(&id, "it needs a GPU with the driver amdgpu, and no such node is fit");
    site.hosts[with_gpu].set_nvme_read_only(false);
    let run = site.server.ends_as(&id, "success");
    assert_eq!(json!([run["node"], run["attempts"]]), json!([with_gpu, 1]));
}

#[test]
fn a_node_that_fails_what_passes_elsewhere_is_quarantined_until_it_passes_probation() {
    let (site, [_, broken, _]) = Site::start("[placement]\nprobation_after = '5s'", &["--jobs=6"]);
    let (yaml, mut runs) = (format!("steps: [{}]", only_on(&broken, "exit 1")), Vec::new());
    let standing = || site.server.json(&format!("/api/v1/nodes/{broken}/placement"));
    while standing()["quarantine"].is_null() {
        assert!(runs.len() < 60, "{runs:#?}");
        runs.extend(site.run_many(9, &yaml));
    }
    let red = runs.iter().filter(|run| run["status"] != "success").count();
    println!("quarantined after {} runs there; {red} left red", attempts_on(&broken, &runs));
    assert!(red <= 2 && standing()["quarantine"]["by"] == "outcomes", "{runs:#?}");
    wait_until("the alarm", || site.server.text("/api/v1/events").contains("runs.quarantine:"));

    wait_until("a probation run", || {
        let runs = site.run_many(1, PASSES);
        let is_probation = runs[0]["attempt_history"][0]["notes"].to_string().contains("probation");
        assert_eq!(is_probation, attempts_on(&broken, &runs) > 0, "{runs:#?}");
        is_probation
    });
    assert_eq!(standing()["takes"], "all");
}

#[test]
fn a_run_whose_node_is_killed_passes_on_another_and_its_pull_lands() {
    let (site, [doomed, ..]) = Site::start("", &["--pulls", "--trust-pulls"]);
    let yaml = format!("on: pull\nsteps: [{}]", only_on(&doomed, "echo started; sleep 600"));
    site.rig.repo.accept_pushes().workflow("ci", &yaml).commit();
    let id = push_to(&site, &doomed, || {
        let head = site.rig.repo.pull("7", &[("feature", "new")]);
        site.server.cli(&["queue", "add", "acme/app", "7"]).exits(0);
        site.server.pull_run_id("ci", &head)
    });
    site.server.wait_for_output(&id, "started");
    site.kill(&doomed);
    let run = site.server.ends_as(&id, "success");
    site.server.wait_for_standing(&doomed, "none");
    site.forget(&doomed);
    let first = &run["attempt_history"][0];
    let verdict =
        json!([first["node"], first["cause"], first["evidence"][0]["kind"], run["attempts"]]);
    assert_eq!(verdict, json!([doomed, "node", "node_lost", 2]), "{run:#}");
    assert_ne!(run["node"], doomed);
    site.server.entry_ends_as("7", "landed");
    assert_eq!(site.rig.repo.git(&["show", "main:feature"]), "new");
}

#[test]
fn a_drive_fails_its_node_is_drained_and_with_a_new_drive_it_proves_itself_and_takes_runs_again() {
    let (site, [_, sick, _]) = Site::start("", &["--jobs=3"]);
    let Site { server, hosts, rig, .. } = &site;
    hosts[&sick].fit_nvme("OLD1");
    server.wait_for_events(&sick, "part", 2, "serial");
    let slow = push_to(&site, &sick, || site.push("steps: [{run: 'echo started; sleep 8'}]"));
    server.wait_for_output(&slow, "started");
    hosts[&sick].set_nvme_read_only(true);
    let advice = server.wait_for_node(&sick, "grade", "fail")["problems"][0]["advice"].to_string();
    assert!(advice.contains("Its serial is OLD1."), "{advice}");
    server
        .cli(&["nodes", "drain", &sick, "--reason=new drive"])
        .exits(0)
        .says("its runs have ended");
    assert_eq!(server.run(&slow)["status"], "success");

    rig.repo
        .workflow("ci", PASSES)
        .workflow("proof", include_str!("../../../packaging/proof.yml"))
        .commit();
    rig.set_config(&format!("[[group]]\nname = 'a'\nnodes = ['{sick}']\nproof = {{repo = 'acme/app', workflow = 'proof'}}"));
    server.daemon.signal(nix::sys::signal::SIGHUP);
    hosts[&sick].fit_nvme("NEW2");
    wait_until("the reload", || server.wait_for_node(&sick, "grade", "pass")["proof"].is_object());
    assert_eq!(attempts_on(&sick, &site.run_many(6, PASSES)), 0);

    server.cli(&["nodes", "undrain", &sick]).exits(0).says("it has yet to pass its proof");
    nodewell_tests::wait_within(std::time::Duration::from_mins(5), "the proof", || {
        let node = server.node(&sick);
        assert_eq!(node["problems"], json!([]));
        node["proof"]["owed"].is_null().then_some(())
    });
    println!("{}", server.cli(&["nodes", "proof", &sick]).says("disk took").stdout);
    wait_until("a run on the mended node", || attempts_on(&sick, &site.run_many(3, PASSES)) > 0);
    server
        .cli(&["parts", "show", "OLD1"])
        .exits(0)
        .says(&format!("of {sick}: removed, fail"))
        .says("read-only");
    server.cli(&["parts", "show", "NEW2"]).exits(0).says("fitted, pass");
}
