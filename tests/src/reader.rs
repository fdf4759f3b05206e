//! Someone who follows the manual.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::{Daemon, Finished, finish};

/// One person at a terminal, with a home of their own and a fresh clone.
pub struct Reader {
    home: TempDir,
}

impl Reader {
    pub fn of(source: &Path) -> Self {
        let reader = Self { home: TempDir::new().unwrap() };
        let mut clone = Command::new("git");
        finish(clone.arg("clone").arg(source).arg(reader.home.path().join("nodewell"))).exits(0);
        let identity = "[user]\nname = Reader\nemail = reader@example.com";
        std::fs::write(reader.home.path().join(".gitconfig"), identity).unwrap();
        reader
    }

    /// The README's two commands: the one that grades this host, and the one that serves.
    pub fn first_commands(&self) -> [String; 2] {
        let block = self.blocks("README.md").remove(0);
        Vec::from_iter(block.lines().map(str::to_owned)).try_into().unwrap()
    }

    /// The `sh` blocks of a page.
    pub fn blocks(&self, page: &str) -> Vec<String> {
        let text = std::fs::read_to_string(self.home.path().join("nodewell").join(page)).unwrap();
        text.split("```sh\n").skip(1).map(|it| it.split("```").next().unwrap().to_owned()).collect()
    }

    pub fn command(&self, script: &str) -> Command {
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

    /// Has the built programs on its `PATH`, as Getting started does.
    pub fn with_path(&self, script: &str) -> Command {
        self.command(&format!("export PATH=$PWD/target/debug:$PATH\n{script}"))
    }

    pub fn run(&self, script: &str) -> Finished {
        finish(&mut self.with_path(script))
    }

    pub fn serve(&self, line: &str) -> Daemon {
        let mut daemon = Daemon::start(&mut self.with_path(&format!("exec {line}")));
        daemon.wait_for_line("agents connect to ");
        daemon
    }

    pub fn passed_runs(&self) -> Vec<Value> {
        let list = self.run("nodewell runs --format json").stdout;
        let mut list: Value = serde_json::from_str(&list).unwrap_or_default();
        let runs = list["runs"].as_array_mut().map(std::mem::take).unwrap_or_default();
        runs.into_iter().filter(|run| run["status"] == "success").collect()
    }

    pub fn state_dir(&self) -> PathBuf {
        self.home.path().join(".local/state/nodewell")
    }
}
