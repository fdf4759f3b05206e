//! A node under repair, as far as alerts go. `runs::nodes` has its runs.

use nix::sys::signal::Signal::SIGTERM;
use nodewell_proto::Grade::Fail;
use nodewell_tests::fleet::{Aggregator, Host, Receiver, Simulated};

#[test]
fn a_drained_node_pages_nobody_over_a_restart_and_undrain_tells_what_is_still_wrong() {
    let receiver = Receiver::start();
    let config = format!("[fleet]\nleft_grace = '1s'\n{}", receiver.config("json"));
    let mut aggregator = Aggregator::with_config(&config);
    let node = Simulated::join(&aggregator, "n");
    aggregator.cli(&["nodes", "drain", "m", "--reason=fans"]).exits(3).says("there is no node");
    aggregator.cli(&["nodes", "undrain", "n"]).exits(3).says("n is not drained");
    aggregator.cli(&["nodes", "drain", "n", "--reason=fans"]).exits(0).says("its runs have ended");
    node.grade(Fail, "hot");
    aggregator.wait_for_node("n", "grade", "fail");
    node.say_goodbye();
    aggregator.wait_for_node("n", "state", "lost");

    aggregator.stop(SIGTERM);
    aggregator.start_again();
    aggregator.cli(&["nodes"]).says("lost, drained");
    assert!(aggregator.text("/metrics").contains(r#"state="lost",silenced="true""#));
    let silence = aggregator.json("/api/v1/silences")["silences"][0]["id"].take();
    aggregator.cli(&["silence", "remove", silence.as_str().unwrap()]).exits(3).says("undrain n");

    aggregator.cli(&["nodes", "undrain", "n"]).exits(0);
    assert_eq!(
        receiver.wait_for_summaries(2),
        ["still lost", "thermal.sensor cpu is still fail: hot"]
    );
    assert!(aggregator.json("/api/v1/silences")["silences"][0].is_null());
}

#[test]
fn a_reinstalled_node_says_that_it_waits_wherever_it_shows_as_lost() {
    let manager = Receiver::start();
    let aggregator = Aggregator::with_config("[fleet]\nleft_grace = '1s'");
    Simulated::join(&aggregator, "n").say_goodbye();
    aggregator.wait_for_node("n", "state", "lost");
    let reinstalled = Host::new("n");
    let _agent = reinstalled.start_agent(&aggregator);
    aggregator.wait_for_node("n", "awaits_approval", true);

    aggregator.reconfigure(&manager.config("alertmanager"));
    nodewell_tests::wait_until("the alert", || !manager.bodies().is_empty());
    aggregator.wait_for_standing("n", "last");
    let command = |args: &[&str]| aggregator.cli(args).exits(0).stdout;
    let views = [
        command(&["nodes"]),
        command(&["nodes", "show", "n"]),
        aggregator.text("/"),
        aggregator.text("/nodes/n"),
        manager.bodies()[0].to_string(),
    ];
    for view in views {
        assert!(
            view.contains("nodewell nodes approve n") && !view.contains("Check the host"),
            "{view}"
        );
    }
    aggregator.cli(&["nodes", "placement"]).says("nodewell nodes approve");
    aggregator.cli(&["nodes", "approve", "n"]).exits(0);
    assert_eq!(aggregator.wait_for_node("n", "state", "online")["awaits_approval"], false);
}

#[test]
fn a_silence_takes_globs_and_refuses_one_that_matches_nothing() {
    let receiver = Receiver::start();
    let aggregator = Aggregator::with_config(&receiver.config("json"));
    let nodes =
        ["rack3-01", "rack3-02", "rack4-01"].map(|name| (name, Simulated::join(&aggregator, name)));
    let silence = |node, subject| {
        aggregator.cli(&[
            "silence",
            "add",
            node,
            "--check=thermal.*",
            subject,
            "--for=1h",
            "--reason=x",
        ])
    };
    silence("rack5-*", "--subject=c*").exits(3).says("there is no node \"rack5-*\"");
    silence("rack3-*", "--subject=g*").exits(3).says("no check matches");
    silence("rack3-*", "--subject=c?u").exits(0);
    for (name, node) in &nodes {
        node.grade(Fail, name);
        aggregator.wait_for_node(name, "grade", "fail");
    }
    assert_eq!(receiver.wait_for_summaries(1), ["rack4-01"]);
}
