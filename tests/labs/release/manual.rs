//! The commands of the README and of the getting-started page, as they are written, in a fresh clone.

use std::process::Command;

use nix::sys::signal::Signal;
use nodewell_tests::{Daemon, Finished, finish, wait_for, wait_until};
use serde_json::Value;
use tempfile::TempDir;

use crate::files;

/// One person at a terminal, with a home of their own and a fresh clone.
struct Reader {
    home: TempDir,
}

impl Reader {
    fn new() -> Self {
        let reader = Self { home: TempDir::new().unwrap() };
        let mut clone = Command::new("git");
        finish(
            clone.arg("clone").arg(files().join("source")).arg(reader.home.path().join("nodewell")),
        )
        .exits(0);
        let identity = "[user]\nname = Reader\nemail = reader@example.com";
        std::fs::write(reader.home.path().join(".gitconfig"), identity).unwrap();
        reader
    }

    fn blocks(&self, page: &str) -> Vec<String> {
        let text = std::fs::read_to_string(self.home.path().join("nodewell").join(page)).unwrap();
        text.split("```sh\n").skip(1).map(|it| it.split("```").next().unwrap().to_owned()).collect()
    }

    fn command(&self, script: &str) -> Command {
        let mut bash = Command::new("bash");
        bash.args(["-e", "-c", script]).current_dir(self.home.path().join("nodewell"));
        let home = std::env::home_dir().unwrap();
        for (name, folder) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
            bash.env(name, std::env::var_os(name).unwrap_or(home.join(folder).into()));
        }
        let own = ["CARGO_TARGET_DIR", "NODEWELL_COMMIT", "XDG_STATE_HOME"];
        own.iter()
            .fold(&mut bash, |bash, name| bash.env_remove(name))
            .env("HOME", self.home.path());
        bash
    }

    /// As after the page's `export`.
    fn with_path(&self, script: &str) -> Command {
        self.command(&format!("export PATH=$PWD/target/debug:$PATH\n{script}"))
    }

    fn run(&self, script: &str) -> Finished {
        finish(&mut self.with_path(script))
    }

    fn serve(&self, line: &str) -> Daemon {
        let mut daemon = Daemon::start(&mut self.with_path(&format!("exec {line}")));
        daemon.wait_for_line("agents connect to ");
        daemon
    }

    fn passed_runs(&self) -> Vec<Value> {
        let list = self.run("nodewell runs --format json").stdout;
        let mut list: Value = serde_json::from_str(&list).unwrap_or_default();
        let runs = list["runs"].as_array_mut().map(std::mem::take).unwrap_or_default();
        runs.into_iter().filter(|run| run["status"] == "success").collect()
    }

    fn forget_state(&self) {
        std::fs::remove_dir_all(self.home.path().join(".local/state/nodewell")).unwrap();
    }
}

/// One test, since both pages use the default ports.
#[test]
fn the_readme_and_the_getting_started_page_work_as_written() {
    let reader = Reader::new();
    let readme = reader.blocks("README.md").remove(0);
    let [report, serve] = readme.lines().collect::<Vec<_>>()[..] else { panic!("{readme}") };
    // Its exit status is this machine's grade.
    finish(&mut reader.command(report)).says("memory.available");
    let page = reader.blocks("docs/getting-started.md");
    let [build, grade, workflow, watch, look, listen, join, cluster] = &page[..] else {
        panic!("this test does not know the page's {} blocks", page.len())
    };
    finish(&mut reader.command(&format!("{build}nodewell-agent --version"))).exits(0);
    reader.run(&format!("set +e\n{grade}")).exits(0).says("memory.available").says("It judges");
    reader.run(workflow).exits(0).says("Hello from");

    let mut server = reader.serve(serve);
    wait_until("this repository's workflow", || !reader.passed_runs().is_empty());
    server.stop(Signal::SIGINT);
    reader.forget_state();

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
