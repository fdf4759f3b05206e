//! From a fresh clone of HEAD to the README's first results. It has one part.
//!
//! The crates are downloaded already, since that time is the network's.

use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use nodewell_tests::bench::Row;
use nodewell_tests::{Daemon, Reader, Server, finish, http_client, wait_for, wait_within};

fn main() {
    let started = Instant::now();
    let judge = |what: &str, minutes: u64| {
        let time = started.elapsed();
        Row::new(format!("From a fresh clone to {what}"), format!("{time:.0?}"))
            .judge(&format!("within {minutes} min"), time <= Duration::from_mins(minutes));
    };
    let reader = Reader::of(concat!(env!("CARGO_MANIFEST_DIR"), "/..").as_ref());
    let [report, serve] = reader.first_commands();
    finish(&mut reader.command(&report)).says("memory.available");
    judge("a graded host", 2);

    let mut daemon = Daemon::start(&mut reader.command(&format!("exec {serve}")));
    wait_within(Duration::from_mins(30), "the build", || {
        daemon.output().contains("Running `").then_some(())
    });
    let url = daemon.wait_for_line("dashboard: ");
    let mut server = Server { daemon, url, state_dir: reader.state_dir(), http: http_client() };
    let run = wait_for("a run", || reader.passed_runs().pop());
    assert!(server.text("/runs").contains(run["id"].as_str().unwrap()));
    judge("a dashboard with a run that passed", 5);
    server.daemon.stop(Signal::SIGINT);
}
