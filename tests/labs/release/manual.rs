//! The commands of the README and of the getting-started page, as they are written, in a fresh clone.

use nix::sys::signal::Signal;
use nodewell_tests::{Daemon, Reader, finish, wait_for, wait_until};

use crate::files;

/// One test, since both pages use the default ports.
#[test]
fn the_readme_and_the_getting_started_page_work_as_written() {
    let reader = Reader::of(&files().join("source"));
    let [report, serve] = reader.first_commands();
    // Its exit status is this machine's grade.
    finish(&mut reader.command(&report)).says("memory.available");
    let page = reader.blocks("docs/getting-started.md");
    let [build, grade, workflow, watch, look, listen, join, cluster] = &page[..] else {
        panic!("this test does not know the page's {} blocks", page.len())
    };
    finish(&mut reader.command(&format!("{build}nodewell-agent --version"))).exits(0);
    reader.run(&format!("set +e\n{grade}")).exits(0).says("memory.available").says("It judges");
    reader.run(workflow).exits(0).says("Hello from");

    let mut server = reader.serve(&serve);
    wait_until("this repository's workflow", || !reader.passed_runs().is_empty());
    server.stop(Signal::SIGINT);
    std::fs::remove_dir_all(reader.state_dir()).unwrap();

    let mut server = reader.serve(watch);
    let first = wait_for("a run", || reader.passed_runs().pop());
    reader.run(&look.replace("RUN", first["id"].as_str().unwrap())).exits(0).says("Hello from");
    wait_until("the second run", || reader.passed_runs().len() == 2);
    server.stop(Signal::SIGINT);

    let mut server = reader.serve(listen);
    reader.run("nodewell token create > join.token").exits(0);
    let mut agent = reader.with_path(&format!("exec {}", join.replace("AGGREGATOR", "127.0.0.1")));
    let _agent = Daemon::start(agent.env("NODEWELL_AGENT_NODE", "second-host"));
    wait_until("the node", || reader.run("nodewell nodes").stdout.contains("second-host"));
    server.stop(Signal::SIGINT);

    let (credential, serve) = cluster.split_once('\n').unwrap();
    reader.run(credential).exits(0);
    reader.serve(serve).wait_for_line("runs are Jobs in the namespace");
}
