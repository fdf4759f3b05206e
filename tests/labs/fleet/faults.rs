//! The real agent and aggregator with a cut link, a full disk or a wrong clock.

use std::fs;
use std::process::Command;

use jiff::{SignedDuration, Timestamp};
use nix::sys::signal::Signal::{SIGKILL, SIGTERM};
use nodewell_tests::fleet::{Aggregator, Host, Receiver};
use nodewell_tests::{Daemon, wait_for, wait_until};
use tempfile::TempDir;

use crate::run;
use crate::small_disk::SmallDisk;

/// A host whose GPU comes and goes, with every grade change that its agents have logged.
struct Flapping {
    host: Host,
    has_gpu: bool,
    sent: Vec<String>,
}

impl Flapping {
    fn new() -> Self {
        Self { host: Host::new("node"), has_gpu: true, sent: Vec::new() }
    }

    /// Returns once the agent has noticed.
    fn flip(&mut self, agent: &Daemon, times: usize) {
        let logged = || -> Vec<String> {
            let output = agent.output();
            let changes = output.lines().filter_map(|line| line.split_once("gpu.driver card0: "));
            changes.map(|(_, change)| change.to_owned()).collect()
        };
        for _ in 0..times {
            let before = logged().len();
            self.has_gpu = !self.has_gpu;
            self.host.set_gpu(self.has_gpu);
            self.sent.push(wait_for("the agent to notice", || logged().into_iter().nth(before)));
        }
    }

    #[track_caller]
    fn assert_stored(&self, aggregator: &Aggregator) {
        let stored = wait_for("every event", || {
            let events = aggregator.events("node", "grade");
            let of_gpu =
                events.iter().filter(|event| event["check"] == "gpu.driver").map(|event| {
                    let [from, to, summary] =
                        ["from", "to", "summary"].map(|key| event[key].as_str().unwrap());
                    format!("{from} to {to}: {summary}")
                });
            Some(of_gpu.collect::<Vec<_>>()).filter(|stored| stored.len() >= self.sent.len())
        });
        assert_eq!(stored, self.sent);
    }
}

/// The command, started by another program.
fn under(wrapper: &[&str], command: &Command) -> Command {
    let mut wrapped = Command::new(wrapper[0]);
    wrapped.args(&wrapper[1..]).arg(command.get_program()).args(command.get_args());
    wrapped.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    wrapped
}

#[test]
fn events_sent_over_a_cut_link_and_restarts_are_those_stored() {
    for line in [
        "ip netns add node",
        "ip link add uplink type veth peer name eth0 netns node",
        "ip address add 10.99.0.1/24 dev uplink",
        "ip link set uplink up",
        "ip -n node address add 10.99.0.2/24 dev eth0",
        "ip -n node link set eth0 up",
    ] {
        run(line);
    }
    let mut aggregator = Aggregator::start_in(TempDir::new().unwrap(), "10.99.0.1:0", "");
    let mut node = Flapping::new();
    let mut command = under(&["nsenter", "--net=/run/netns/node"], &node.host.agent(&aggregator));
    let mut agent = Daemon::start(&mut command);
    aggregator.wait_for_node("node", "grade", "pass");
    node.flip(&agent, 2);

    // The link goes dead with the stream open: neither side is told, and both must find out.
    run("ip link set uplink down");
    node.flip(&agent, 3);
    aggregator.wait_for_node("node", "state", "lost");
    agent.wait_for_line("the stream ended");
    node.flip(&agent, 1);
    run("ip link set uplink up");
    node.assert_stored(&aggregator);
    aggregator.wait_for_node("node", "state", "online");

    // Each side is killed while the other cannot know.
    run("ip link set uplink down");
    node.flip(&agent, 3);
    agent.stop(SIGKILL);
    agent = Daemon::start(&mut command);
    node.flip(&agent, 2);
    aggregator.stop(SIGKILL);
    aggregator.start_again();
    node.flip(&agent, 2);
    run("ip link set uplink up");
    node.assert_stored(&aggregator);

    // And each is stopped in good order.
    aggregator.stop(SIGTERM);
    node.flip(&agent, 2);
    agent.stop(SIGTERM);
    aggregator.start_again();
    agent = Daemon::start(&mut command);
    node.flip(&agent, 1);
    node.assert_stored(&aggregator);
    assert!(aggregator.events("node", "gap").is_empty());
}

#[test]
fn an_aggregator_with_a_full_disk_says_so_and_loses_nothing() {
    let (dir, receiver) = (TempDir::new().unwrap(), Receiver::start());
    let state_dir = dir.path().join("state");
    let disk = SmallDisk::mount(&state_dir, 4);
    let mut aggregator = Aggregator::start_in(dir, "127.0.0.2:0", &receiver.config("json"));
    let mut node = Flapping::new();
    let agent = node.host.start_agent(&aggregator);
    aggregator.wait_for_node("node", "grade", "pass");
    node.flip(&agent, 2);
    node.assert_stored(&aggregator);

    disk.fill();
    node.flip(&agent, 3);
    aggregator.wait_for_node("node", "grade", "fail");
    wait_until("the alarm", || format!("{:?}", receiver.bodies()).contains("disk is full"));
    aggregator.cli(&["token", "create"]).exits(3).says("disk is full");
    disk.free();
    node.assert_stored(&aggregator);
    wait_until("the alarm to end", || format!("{:?}", receiver.bodies()).contains("written again"));

    disk.fill();
    node.flip(&agent, 3);
    aggregator.stop(SIGKILL);
    aggregator.start_again();
    node.flip(&agent, 1);
    disk.free();
    node.assert_stored(&aggregator);

    aggregator.stop(SIGTERM);
    let database = rusqlite::Connection::open(state_dir.join("fleet.sqlite")).unwrap();
    let verdict: String =
        database.query_row("PRAGMA integrity_check", [], |row| row.get(0)).unwrap();
    assert_eq!(verdict, "ok");
    drop(disk);
}

#[test]
fn an_agent_with_a_full_disk_goes_on_from_memory() {
    let (mut aggregator, mut node) = (Aggregator::start(), Flapping::new());
    let disk = SmallDisk::mount(&node.host.state_dir, 4);
    let mut agent = node.host.start_agent(&aggregator);
    aggregator.wait_for_node("node", "grade", "pass");

    disk.fill();
    let path = node.host.state_dir.join("spool");
    let spool = || fs::read(&path).ok();
    let last_written = spool();
    aggregator.stop(SIGTERM);
    node.flip(&agent, 3);
    agent.wait_for_line("events wait in memory only");
    aggregator.start_again();
    node.assert_stored(&aggregator);

    // The last spool that it could write was three changes ago.
    wait_until("the agent to hear that they are stored", || spool() != last_written);
    agent.stop(SIGKILL);
    // An agent that cannot write this file removes it, which would make room for the spool.
    fs::remove_file(node.host.state_dir.join("boots.json")).unwrap();
    disk.fill();
    agent = node.host.start_agent(&aggregator);
    agent.wait_for_line("connected as node");
    node.flip(&agent, 2);
    disk.free();
    agent.wait_for_line("the spool is on disk again");
    node.assert_stored(&aggregator);
}

#[test]
fn a_node_whose_clock_is_decades_off_enrols_and_its_events_get_true_times() {
    // `faketime` would put itself between the test and the agent, so only its library is used.
    let library = run("faketime now printenv LD_PRELOAD").stdout;
    for offset in ["-50y", "+50y"] {
        let (aggregator, mut node) = (Aggregator::start(), Flapping::new());
        let mut command = node.host.agent(&aggregator);
        command.env("LD_PRELOAD", library.trim()).env("FAKETIME", offset);
        let agent = Daemon::start(command.env("FAKETIME_DONT_FAKE_MONOTONIC", "1"));
        aggregator.wait_for_node("node", "grade", "pass");
        node.flip(&agent, 1);
        node.assert_stored(&aggregator);

        let logged_at: Timestamp = agent.output().split(' ').next().unwrap().parse().unwrap();
        let stored_at =
            aggregator.events("node", "grade")[0]["at"].as_str().unwrap().parse().unwrap();
        let error = |time: Timestamp| Timestamp::now().duration_since(time).abs();
        assert!(error(logged_at) > SignedDuration::from_hours(400_000), "the clock is wrong");
        assert!(error(stored_at) < SignedDuration::from_mins(2));
    }
}
