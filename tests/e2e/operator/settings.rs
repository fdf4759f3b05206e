//! A setting that cannot act is refused, and never ignored.

use std::fs;

use nodewell_tests::fleet::Aggregator;
use nodewell_tests::runs::{Rig, ShellBackend};
use nodewell_tests::{Server, finish, nodewell};

#[test]
fn serve_and_doctor_name_a_key_that_can_have_no_effect() {
    let rig = Rig::new(ShellBackend);
    let repo = |key: &str| format!("[[repo]]\nurl = {:?}\n{key}", rig.repo.path);
    for (config, message) in [
        ("agent_policy = 'p.toml'".to_owned(), "`agent_policy` can have no effect with `no_agent`"),
        ("kubeconfig = 'k'".to_owned(), "`kubeconfig` can have no effect unless the executor is"),
        ("[pod]\nruntime_class = 'gvisor'".to_owned(), "`pod.runtime_class` can have no effect"),
        ("[egress]\nallow = ['10.0.0.0/8']".to_owned(), "`egress.allow` can have no effect"),
        ("[sizes.a]\nruntime_class = 'b'".to_owned(), "`sizes.a.runtime_class` can have no effect"),
        (repo("queue = true\nbatch_max = 2"), "`queue`, `batch_max` can have no effect"),
    ] {
        rig.set_config(&config);
        finish(&mut rig.serve_command(&[])).exits(3).says(message);
        let mut doctor = nodewell();
        doctor
            .args(["doctor", "--no-agent", "--executor=shell", "--state-dir"])
            .arg(rig.path("state"));
        finish(doctor.arg("--config").arg(rig.path("nodewell.toml"))).exits(2).says(message);
    }
}

#[test]
fn config_check_refuses_what_serve_would() {
    let rig = Rig::new(ShellBackend);
    let check = |config: &str| {
        rig.set_config(config);
        finish(nodewell().args(["config", "check"]).arg(rig.path("nodewell.toml")))
    };
    check("[[repo]]\nurl = 'a/b'\nrequire_approval = true").exits(1).says("needs `forge`");
    check("executor = 'docker'\npod.restricted = true").exits(1).says("`pod.restricted`");
    check("[[repo]]\nurl = 'a/b'\nqueue = true").exits(0);
    check("tls_key = 'k'").exits(1).says("without `tls_cert`");
    check("[[alerts.webhook]]\nurl = 'hooks.example'").exits(1).says("must start with http");
    check("[fleet.kubernetes]").exits(1).says("needs a `kubeconfig`");
    check("executor = 'shell'\npulls = true\n[[repo]]\nurl = 'a/b'").exits(1).says("`trust_pulls`");
    let mut trusting = nodewell();
    trusting.env("NODEWELL_TRUST_PULLS", "1").args(["config", "check"]);
    finish(trusting.arg(rig.path("nodewell.toml"))).exits(0);
    let example = include_str!("../../../packaging/nodewell.example.toml");
    check(&example.replace("executor = \"kubernetes\"", "executor = \"docker\"")).exits(0);
}

#[test]
fn a_reload_that_adds_tls_is_refused_whole_with_an_alarm_until_it_is_taken_back() {
    let aggregator = Aggregator::start();
    aggregator.reconfigure("tls_cert = 'tls.pem'\npublic_url = 'https://ci.test'");
    aggregator.cli(&["doctor"]).says("a change of `tls_cert` needs a restart");
    assert_eq!(aggregator.json("/api/v1/alarms")["alarms"][0]["name"], "settings");
    aggregator.cli(&["login"]).exits(0).says(&aggregator.url);
    aggregator.reconfigure("");
    assert_eq!(aggregator.json("/api/v1/alarms")["alarms"], serde_json::json!([]));
}

#[test]
fn a_reload_does_not_claim_to_have_applied_the_embedded_agents_new_policy() {
    let rig = Rig::new(ShellBackend);
    fs::write(rig.path("policy.toml"), "").unwrap();
    let mut serve = Server::command(&rig.path("state"));
    let mut server = Server::start(serve.arg("--agent-policy").arg(rig.path("policy.toml")));
    fs::write(rig.path("policy.toml"), "# changed").unwrap();
    server.daemon.signal(nix::sys::signal::Signal::SIGHUP);
    server.daemon.wait_for_line("a change of `agent_policy` needs a restart");
}
