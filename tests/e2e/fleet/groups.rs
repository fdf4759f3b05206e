//! One policy for a group, sent to real agents.

use std::fs;

use nix::sys::signal::Signal::{SIGHUP, SIGTERM};
use nodewell_proto::Grade::{Fail, Pass, Warn};
use nodewell_tests::fleet::{Aggregator, Host, Receiver, Simulated};
use nodewell_tests::{Daemon, finish, nodewell, wait_for, wait_until};
use serde_json::{Value, json};

const GROUP: &str = "[[group]]\nname = 'gpu'\nnodes = ['gpu-*']\npolicy = 'gpu.toml'\n";
/// The made-up drive is 3% worn.
const STRICT: &str = "disk.endurance_warn = 2";

fn write(aggregator: &Aggregator, name: &str, text: &str) {
    fs::write(aggregator.dir.path().join(name), text).unwrap();
}

fn with_policy(text: &str) -> Aggregator {
    let aggregator = Aggregator::start();
    write(&aggregator, "gpu.toml", text);
    aggregator.reconfigure(GROUP);
    aggregator
}

fn wait_for_policy(aggregator: &Aggregator, node: &str, is_it: impl Fn(&Value) -> bool) -> Value {
    wait_for("the policy", || Some(aggregator.node(node)["policy"].take()).filter(&is_it))
}

#[test]
fn a_reload_reaches_the_groups_agents_and_no_other() {
    let aggregator = with_policy("");
    let hosts = ["gpu-1", "cpu-1"].map(|name| Host::new(name).with_nvme());
    // They would not sample again by themselves.
    let _agents =
        hosts.each_ref().map(|host| Daemon::start(host.agent(&aggregator).arg("--interval=1h")));
    let before = aggregator.wait_for_node("gpu-1", "grade", "pass");
    aggregator.wait_for_node("cpu-1", "grade", "pass");

    write(&aggregator, "gpu.toml", STRICT);
    aggregator.reconfigure(GROUP);
    let after = aggregator.wait_for_node("gpu-1", "grade", "warn");
    let digest = aggregator.json("/api/v1/groups")["groups"][0]["policy"].take();
    assert_eq!(after["policy"]["policy"], json!({ "group": "gpu", "digest": digest }));
    assert_ne!(before["policy"]["policy"], after["policy"]["policy"]);
    assert_eq!(json!([after["policy"]["state"], after["groups"]]), json!(["in_force", ["gpu"]]));
    let words = format!("in gpu, graded by the policy of gpu ({})", digest.as_str().unwrap());
    aggregator.cli(&["nodes", "show", "gpu-1"]).says(&words);
    assert_eq!(aggregator.node("cpu-1")["grade"], "pass");
    assert!(!aggregator.cli(&["nodes", "--group=gpu"]).says("gpu-1").stdout.contains("cpu-1"));

    aggregator.reconfigure("");
    assert!(aggregator.wait_for_node("gpu-1", "grade", "pass")["policy"]["policy"].is_null());
}

#[test]
fn a_node_must_meet_its_groups_profile() {
    let aggregator = Aggregator::start();
    write(&aggregator, "two.toml", "[[gpu]]\ncount = 2");
    aggregator.reconfigure("[[group]]\nname = 'all'\nnodes = ['*']\nexpect = 'two.toml'");
    let host = Host::new("one-gpu");
    let _agent = host.start_agent(&aggregator);
    assert_eq!(
        aggregator.wait_for_node("one-gpu", "grade", "fail")["problems"][0]["id"],
        "expect.gpu"
    );
}

#[test]
fn an_agent_that_restarts_while_the_aggregator_is_away_keeps_its_groups_policy() {
    let mut aggregator =
        with_policy("disk.endurance_warn = 50\n[[ignore]]\nid = 'disk.smart'\nreason = 'x'");
    let host = Host::new("gpu-1").with_nvme();
    host.set_nvme_read_only(true);
    let mut agent = host.start_agent(&aggregator);
    aggregator.wait_for_node("gpu-1", "grade", "pass");
    aggregator.stop(SIGTERM);
    agent.stop(SIGTERM);

    host.set_gpu(false);
    let mut agent = host.start_agent(&aggregator);
    agent.wait_for_line("pass to fail");
    assert!(!agent.output().contains("disk.smart"), "{}", agent.output());
}

#[test]
fn a_bad_group_is_refused_before_anything_is_sent() {
    let aggregator = with_policy(STRICT);
    let host = Host::new("gpu-1").with_nvme();
    let _agent = host.start_agent(&aggregator);
    let before = aggregator.wait_for_node("gpu-1", "grade", "warn")["policy"].take();
    let hook = "[[alerts.webhook]]\nurl = 'http://127.0.0.1:1'";
    for (policy, more, words) in [
        ("\ndisk.endurance_wran = 2", "", "gpu.toml, line 2: unknown key `endurance_wran`"),
        ("[[sensor]]\nsubject = 'a'\nwarn = 90\nfail = 80", "", "`warn` below `fail`"),
        (&"#".repeat(70_000), "", "larger than the limit of 64 KiB"),
        ("", "expect = 'gpu.toml'", "asks for nothing"),
        ("", "expect = 'missing.toml'", "cannot read"),
        ("", "labels = {node = 'a'}", "alerts have already"),
        ("", "labels = {'a-b' = 'a'}", "must start with a letter"),
        ("", GROUP, "two groups have this name"),
        ("", "[[group]]\nname = 'b'\nnodes = ['[a']", "without its other half"),
        ("", &format!("{hook}\ngroups = ['gpus']"), "there is no [[group]] \"gpus\""),
        ("", &format!("{hook}\nchecks = ['disk.smrt']"), "no check matches \"disk.smrt\""),
    ] {
        write(&aggregator, "gpu.toml", policy);
        aggregator.reconfigure(&format!("{GROUP}{more}"));
        assert!(aggregator.daemon.output().contains(words), "{}", aggregator.daemon.output());
        let file = aggregator.dir.path().join("nodewell.toml");
        finish(nodewell().args(["config", "check"]).arg(file)).exits(1).says(words);
    }
    assert_eq!(aggregator.node("gpu-1")["policy"], before);
}

#[test]
fn sighup_has_an_agent_read_its_own_policy_which_lies_over_its_groups() {
    let aggregator = with_policy(STRICT);
    let host = Host::new("gpu-1").with_nvme();
    host.tree.write("own.toml", "thermal.cpu_warn = 80");
    let agent =
        Daemon::start(host.agent(&aggregator).arg("--policy").arg(host.tree.path("own.toml")));
    aggregator.wait_for_node("gpu-1", "grade", "warn");

    host.tree.write("own.toml", "disk.endurance_warn = 50");
    agent.signal(SIGHUP);
    let policy = aggregator.wait_for_node("gpu-1", "grade", "pass")["policy"].take();
    assert_eq!(policy["overridden"], json!(["disk.endurance_warn"]));

    host.tree.write("own.toml", "disk.endurance_warn = 'soon'");
    agent.signal(SIGHUP);
    wait_for_policy(&aggregator, "gpu-1", |it| {
        it["problem"].to_string().contains("own.toml, line 1")
    });
    assert_eq!(aggregator.node("gpu-1")["grade"], "pass");
}

#[test]
fn alerts_carry_the_groups_labels_and_a_webhook_takes_only_what_it_asks_for() {
    let [all, of_gpu, failures, of_disks, manager] = [(); 5].map(|()| Receiver::start());
    let aggregator = Aggregator::with_config(
        &[
            "[[group]]\nname = 'gpu'\nnodes = ['gpu-*']\nlabels = {team = 'ml'}\n",
            "[[group]]\nname = 'rack'\nnodes = ['*']\nlabels = {team = 'ops', rack = '3'}\n",
            &all.config("json"),
            &of_gpu.config("json"),
            "groups = ['gpu']\n",
            &failures.config("json"),
            "grades = ['fail']\n",
            &of_disks.config("json"),
            "checks = ['disk.*', 'node.lost']\n",
            &manager.config("alertmanager"),
            "groups = ['gpu']\n[fleet]\nleft_grace = '1s'",
        ]
        .concat(),
    );
    let [gpu, cpu] = ["gpu-1", "cpu-1"].map(|name| Simulated::join(&aggregator, name));
    for (count, (node, grade, summary)) in
        (1..).zip([(&cpu, Fail, "hot"), (&gpu, Warn, "warm"), (&cpu, Pass, "cool")])
    {
        node.grade(grade, summary);
        all.wait_for_summaries(count);
    }
    cpu.say_goodbye();
    let lost = "it left and has not come back";
    assert_eq!(failures.wait_for_summaries(3), ["hot", "cool", lost]);
    assert_eq!(of_disks.wait_for_summaries(1), [lost]);
    assert_eq!(of_gpu.wait_for_summaries(1), ["warm"]);
    let event = &of_gpu.bodies()[0]["events"][0];
    assert_eq!(
        json!([event["groups"], event["labels"]]),
        json!([["gpu", "rack"], {"team": "ml", "rack": "3"}])
    );

    wait_until("Alertmanager's post", || !manager.bodies().is_empty());
    let labels = json!({
        "alertname": "NodewellCheckWarning", "severity": "warning", "node": "gpu-1", "check": "thermal.sensor",
        "subject": "cpu", "identity": "chip/cpu", "group": "gpu", "team": "ml", "rack": "3",
    });
    for body in manager.bodies() {
        assert_eq!(json!([body[0]["labels"], body[1]]), json!([labels, null]));
    }
    assert!(
        aggregator
            .text("/metrics")
            .contains(r#"silenced="false",group="gpu",rack="3",team="ml"} 1"#)
    );
}
