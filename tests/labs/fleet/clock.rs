//! An aggregator whose wall clock is stepped while it runs, or while it is stopped.

use std::fs;
use std::path::PathBuf;

use nix::sys::signal::Signal::SIGTERM;
use nodewell_proto::Grade::Fail;
use nodewell_tests::fleet::{Aggregator, Receiver, Simulated};
use nodewell_tests::{Server, wait_until};

use crate::run;

struct Stepped {
    aggregator: Aggregator,
    offset_file: PathBuf,
}

impl Stepped {
    /// It has one node, which has failed.
    fn start(config: &str) -> Self {
        let aggregator = Aggregator::with_config(config);
        let node = Simulated::join(&aggregator, "node");
        node.grade(Fail, "too hot");
        aggregator.wait_for_node("node", "grade", "fail");
        Self { offset_file: aggregator.dir.path().join("offset"), aggregator }
    }

    fn restart_at(&mut self, offset: &str) {
        self.aggregator.stop(SIGTERM);
        self.step_to(offset);
        let mut command = Server::command(&self.aggregator.state_dir);
        command
            .arg("--no-agent")
            .arg("--config")
            .arg(self.aggregator.dir.path().join("nodewell.toml"));
        command.env("LD_PRELOAD", run("faketime -m now printenv LD_PRELOAD").stdout.trim());
        command.env("FAKETIME_TIMESTAMP_FILE", &self.offset_file);
        command.envs(["FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC"].map(|name| (name, "1")));
        self.aggregator.server = Server::start(&mut command);
    }

    fn step_to(&self, offset: &str) {
        let draft = self.offset_file.with_extension("new");
        fs::write(&draft, offset).unwrap();
        fs::rename(draft, &self.offset_file).unwrap();
    }
}

#[test]
fn a_leap_ahead_erases_no_history_and_drops_no_alert() {
    let receiver = Receiver::start();
    receiver.answer_with(503);
    let mut stepped = Stepped::start(&receiver.config("json"));
    stepped.restart_at("+2y");
    // Retention reaches the node in its second round, after 5 s. Five failed posts take longer.
    wait_until("retention to have had its turn", || {
        let metrics = stepped.aggregator.text("/metrics");
        let failures =
            metrics.lines().find_map(|it| it.strip_prefix("nodewell_webhook_failures_total "));
        failures.is_some_and(|count| count.parse::<u32>().unwrap() >= 5)
    });
    receiver.answer_with(200);
    assert_eq!(receiver.wait_for_summaries(1)[0], "too hot");
    stepped.restart_at("+0");
    assert_eq!(stepped.aggregator.events("node", "grade").len(), 1);
    assert!(stepped.aggregator.text("/api/v1/nodes/node/series").contains(r#""seconds":60"#));
}

#[test]
fn a_silence_keeps_its_length_when_the_clock_is_stepped() {
    let mut stepped = Stepped::start("");
    stepped.restart_at("+0");
    for time in ["1h", "15s"] {
        stepped
            .aggregator
            .cli(&["silence", "add", "node", "--for", time, "--reason", time])
            .exits(0);
    }
    let silences = |stepped: &Stepped| stepped.aggregator.text("/api/v1/silences");
    stepped.step_to("+100d");
    stepped.aggregator.server.daemon.wait_for_line("the clock was stepped");
    stepped.step_to("-100d");
    wait_until("the short one to end", || !silences(&stepped).contains(r#""15s""#));
    assert!(silences(&stepped).contains(r#""1h""#));

    // Nothing says how long it was stopped, and alerts must not be held for 100 days.
    stepped.restart_at("-200d");
    wait_until("the long one to end", || !silences(&stepped).contains(r#""1h""#));
}
