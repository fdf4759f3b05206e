//! What reaches the aggregator, through outages and restarts.

use std::time::Duration;

use jiff::Timestamp;
use nix::sys::signal::Signal::{SIGKILL, SIGTERM};
use nodewell_proto::Grade::{self, Fail, Pass, Unknown, Warn};
use nodewell_tests::fleet::{Aggregator, Host, Simulated, sample_of, sensor};
use nodewell_tests::{Daemon, agent, finish, wait_until};
use serde_json::{Value, json};

/// Makes a grade change for each number, with the number as its summary.
fn flip(node: &Simulated, numbers: std::ops::Range<usize>) {
    numbers.for_each(|number| node.grade([Fail, Pass][number % 2], &number.to_string()));
}

fn summaries(numbers: impl Iterator<Item = usize>) -> Vec<Value> {
    numbers.map(|number| json!(number.to_string())).collect()
}

#[test]
fn a_node_shows_the_checks_and_facts_of_its_report() {
    let (aggregator, host) = (Aggregator::start(), Host::new("rack3-07"));
    let _agent = host.start_agent(&aggregator);
    let node = aggregator.wait_for_node("rack3-07", "state", "online");
    let report = finish(agent().args(["report", "--format", "json", "--root"]).arg(host.root()));
    let report: Value = serde_json::from_str(&report.stdout).unwrap();
    for field in ["grade", "unknown", "checks", "facts"] {
        assert_eq!(node[field], report[field], "{field}");
    }
    assert_eq!(node["hardware"]["gpus"][0]["driver"], "amdgpu");
}

#[test]
fn after_the_first_snapshot_only_what_changed_is_sent() {
    let aggregator = Aggregator::start();
    let node = Simulated::join(&aggregator, "node");
    let bytes_for = |celsius: f64| {
        let sent = || {
            let metrics = aggregator.text("/metrics");
            let line = metrics
                .lines()
                .find_map(|line| line.strip_prefix("nodewell_agent_message_bytes_total "));
            line.unwrap().parse::<u64>().unwrap()
        };
        let before = sent();
        let mut checks: Vec<_> =
            (0..60).map(|number| sensor(&format!("s{number}"), Pass, 40.0)).collect();
        checks[30] = sensor("s30", Pass, celsius);
        checks.push(sensor("odd", Unknown, 0.0));
        node.feed(sample_of(checks));
        wait_until("the value", || {
            aggregator.node("node")["checks"][31]["evidence"]["temperature_celsius"] == celsius
        });
        sent() - before
    };
    assert!(bytes_for(41.5) > 400);
    assert!(bytes_for(42.5) < 40);
    assert_eq!(aggregator.node("node")["unknown"], 1);
}

#[test]
fn changes_during_an_outage_arrive_once_in_order_and_with_their_times() {
    let mut aggregator = Aggregator::start();
    let node = Simulated::join(&aggregator, "node");
    flip(&node, 0..5);
    aggregator.stop(SIGKILL);
    flip(&node, 5..250);
    let made = Timestamp::now();
    wait_until("some time to pass", || Timestamp::now() > made + Duration::from_secs(2));
    let restarted = Timestamp::now();
    aggregator.start_again();

    assert_eq!(aggregator.wait_for_events("node", "grade", 250, "summary"), summaries(0..250));
    let times = aggregator.wait_for_events("node", "grade", 250, "at");
    let times: Vec<Timestamp> = serde_json::from_value(times.into()).unwrap();
    assert!(times.is_sorted() && times[100] < restarted);
}

#[test]
fn killing_the_aggregator_at_any_moment_loses_and_repeats_nothing() {
    let mut aggregator = Aggregator::start();
    let node = Simulated::join(&aggregator, "node");
    for round in 0..4 {
        flip(&node, round * 40..(round + 1) * 40);
        aggregator.wait_for_events("node", "grade", round * 40 + 1, "id");
        aggregator.stop(SIGKILL);
        aggregator.start_again();
    }
    assert_eq!(aggregator.wait_for_events("node", "grade", 160, "summary"), summaries(0..160));
}

#[test]
fn what_the_spool_drops_is_recorded_as_a_gap() {
    let mut aggregator = Aggregator::start();
    let node = Simulated::join(&aggregator, "node");
    let all = |grade: Grade| {
        let checks = (0..700).map(|number| sensor(&number.to_string(), grade, 40.0));
        sample_of(checks.collect::<Vec<_>>())
    };
    aggregator.stop(SIGTERM);
    // The last two change nothing, and are taken only once the others are spooled.
    [Warn, Fail, Pass, Pass, Pass].into_iter().for_each(|grade| node.feed(all(grade)));
    aggregator.start_again();

    assert_eq!(aggregator.wait_for_events("node", "gap", 1, "dropped"), [101]);
    assert_eq!(aggregator.wait_for_events("node", "grade", 1_999, "id").len(), 2_100 - 101);
}

#[test]
fn a_vanished_gpu_still_fails_after_the_agent_lost_its_state() {
    let mut aggregator = Aggregator::start();
    aggregator.token_file = aggregator.new_token(&["--rejoin"]);
    let host = Host::new("node");
    let mut agent = host.start_agent(&aggregator);
    aggregator.wait_for_node("node", "grade", "pass");
    agent.stop(SIGTERM);
    aggregator.stop(SIGTERM);

    std::fs::remove_dir_all(&host.state_dir).unwrap();
    host.set_gpu(false);
    let _agent = host.start_agent(&aggregator);
    aggregator.start_again();
    assert_eq!(aggregator.wait_for_node("node", "state", "online")["grade"], "fail");

    let acknowledge = ["nodes", "acknowledge", "node", "gpu", "--reason", "moved to rack 4"];
    aggregator.cli(&acknowledge).exits(0).says("moved to rack 4");
    wait_until("the fault to be accepted", || aggregator.node("node")["problems"] == json!([]));
    let misspelt = format!("{}/api/v1/nodes/node/acknowledgements?chek=disk", aggregator.url);
    let request = aggregator.http.delete(misspelt).bearer_auth(aggregator.token("operator"));
    assert_eq!(request.send().unwrap().status(), 400);
    aggregator.cli(&["nodes", "unacknowledge", "node", "gpu"]).exits(0);
    aggregator.wait_for_node("node", "grade", "fail");
}

#[test]
fn wrong_flags_are_named() {
    let (aggregator, host) = (Aggregator::start(), Host::new("node"));
    for (flags, reason) in [
        (["--server", "http://localhost:7701"], "with no scheme"),
        (["--interval", "1ms"], "100ms to 1h"),
        (["--node", "../x"], "a node's name has"),
    ] {
        finish(host.agent(&aggregator).args(flags)).exits(3).says(reason);
    }
    let http_port = aggregator.url.trim_start_matches("http://");
    let mut first = Daemon::start(host.agent(&aggregator).args(["--server", http_port]));
    first.wait_for_line("is that the aggregator's gRPC port?");
    finish(&mut host.agent(&aggregator)).exits(3).says("another agent is using");
}
