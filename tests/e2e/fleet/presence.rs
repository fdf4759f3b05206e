//! Online, lost and left.

use std::time::{Duration, Instant};

use nix::sys::signal::Signal::{SIGCONT, SIGKILL, SIGSTOP, SIGTERM};
use nodewell_tests::fleet::{Aggregator, Host, Simulated};
use nodewell_tests::{Daemon, wait_until};

#[test]
fn a_killed_node_is_lost_after_its_grace_and_its_grade_is_no_longer_current() {
    let (aggregator, host) = (Aggregator::start(), Host::new("node"));
    let mut agent = Daemon::start(host.agent(&aggregator).args(["--interval", "1m"]));
    aggregator.wait_for_node("node", "grade", "pass");
    let killed = Instant::now();
    agent.stop(SIGKILL);

    let node = aggregator.wait_for_node("node", "state", "lost");
    assert!(killed.elapsed() >= Duration::from_secs(15));
    assert_eq!([&node["grade"], &node["last_grade"]], ["unknown", "pass"]);
    aggregator.cli(&["nodes"]).exits(0).says("unknown (was pass)");
    assert!(
        aggregator
            .text("/metrics")
            .contains(r#"nodewell_node_grade{node="node",grade="unknown"} 1"#)
    );

    let _agent = host.start_agent(&aggregator);
    assert_eq!(aggregator.wait_for_events("node", "state", 2, "to"), ["lost", "online"]);
}

#[test]
fn a_node_that_falls_silent_is_lost() {
    let (aggregator, host) = (Aggregator::start(), Host::new("node"));
    let agent = host.start_agent(&aggregator);
    aggregator.wait_for_node("node", "state", "online");
    agent.signal(SIGSTOP);
    let why = aggregator.wait_for_events("node", "state", 1, "summary");
    assert_eq!(why, ["it was silent for three intervals"]);
    agent.signal(SIGCONT);
    aggregator.wait_for_node("node", "state", "online");
}

#[test]
fn a_node_that_left_is_lost_after_the_grace_but_an_ephemeral_one_expires() {
    let aggregator = Aggregator::with_config("[fleet]\nleft_grace = '1s'\nephemeral_expiry = '1s'");
    let (server, spot) = (Host::new("server"), Host::new("spot"));
    for (host, name, flags) in [(&server, "server", None), (&spot, "spot", Some("--ephemeral"))] {
        let mut agent =
            Daemon::start(host.agent(&aggregator).args(["--interval", "1m"]).args(flags));
        aggregator.wait_for_node(name, "state", "online");
        assert!(agent.stop(SIGTERM).success());
    }
    assert_eq!(aggregator.wait_for_events("server", "state", 2, "to"), ["left", "lost"]);
    wait_until("the ephemeral node to expire", || aggregator.node("spot").is_null());
    assert_eq!(aggregator.daemon.output().matches(" to lost: ").count(), 1);

    let _agent = spot.start_agent(&aggregator);
    aggregator.wait_for_node("spot", "state", "online");
}

#[test]
fn the_aggregators_own_restart_or_pause_loses_no_node() {
    let mut aggregator = Aggregator::start();
    let host = Host::new("node");
    let _agent = Daemon::start(host.agent(&aggregator).args(["--interval", "2s"]));
    let gone = Simulated::join(&aggregator, "gone");
    gone.say_goodbye();
    aggregator.wait_for_node("node", "state", "online");
    let outlast_three_intervals = || std::thread::sleep(Duration::from_secs(7));

    aggregator.daemon.signal(SIGSTOP);
    outlast_three_intervals();
    aggregator.daemon.signal(SIGCONT);
    let seen = aggregator.node("node")["last_seen"].clone();
    wait_until("a report", || aggregator.node("node")["last_seen"] != seen);

    aggregator.stop(SIGKILL);
    outlast_three_intervals();
    aggregator.start_again();
    aggregator.wait_for_node("node", "connected", true);
    assert!(aggregator.events("node", "state").is_empty());
    assert_eq!(aggregator.node("gone")["state"], "left");
}
