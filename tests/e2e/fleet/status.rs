//! What the binaries tell a supervisor of themselves.

use nix::sys::signal::Signal::{SIGKILL, SIGTERM};
use nodewell_tests::fleet::{Aggregator, Host};
use nodewell_tests::{agent, finish, nodewell, wait_until};

#[test]
fn status_tells_a_connected_agent_from_one_that_only_lives_and_from_none() {
    let mut aggregator = Aggregator::start();
    let host = Host::new("node1");
    let status = |flags: &[&str]| {
        finish(agent().arg("status").args(flags).arg("--state-dir").arg(&host.state_dir))
    };
    status(&[]).exits(3).says("no agent answers");

    let mut daemon = host.start_agent(&aggregator);
    wait_until("it to connect", || status(&[]).code == Some(0));
    aggregator.stop(SIGTERM);
    wait_until("it to notice", || status(&[]).code == Some(1));
    status(&["--alive"]).exits(0).says("disconnected");

    daemon.stop(SIGKILL);
    status(&["--alive"]).exits(3);
    aggregator.start_again();
    let _daemon = host.start_agent(&aggregator);
    wait_until("it to connect again", || status(&[]).stdout == "connected\n");
}

#[test]
fn the_flag_the_first_line_and_the_api_name_one_commit() {
    let aggregator = Aggregator::start();
    let api = aggregator.json("/api/v1/version");
    let [version, commit] = ["version", "commit"].map(|key| api[key].as_str().unwrap());
    let named = format!("{version} ({commit})");
    assert_eq!(version, env!("CARGO_PKG_VERSION"));
    finish(nodewell().arg("--version")).says(&named);
    finish(agent().arg("--version")).says(&named);

    let host = Host::new("node1");
    let mut daemon = host.start_agent(&aggregator);
    daemon.wait_for_line("connected as");
    for log in [aggregator.daemon.output(), daemon.output()] {
        assert!(log.lines().next().unwrap().ends_with(&named), "{log}");
    }
}
