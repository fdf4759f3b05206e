//! One repository, one state directory and one executor, with a user's verbs.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::{IMAGE, Repo};
use crate::{Finished, Server, finish, nodewell, wait_for, wait_until};

pub trait Backend {
    /// Chooses the executor, by variables so that a test's flags win.
    fn configure(&self, command: &mut Command);

    /// All that runs have left behind.
    fn leftovers(&self, rig_dir: &Path) -> Vec<String>;
}

pub struct ShellBackend;

impl Backend for ShellBackend {
    fn configure(&self, command: &mut Command) {
        command.env("NODEWELL_EXECUTOR", "shell");
    }

    /// The processes that work under the rig's folder, and the sandboxes of its server.
    fn leftovers(&self, rig_dir: &Path) -> Vec<String> {
        let processes = Path::new("/proc").read_dir().unwrap().flatten().filter(|process| {
            let cwd = process.path().join("cwd").read_link();
            cwd.is_ok_and(|cwd| cwd.starts_with(rig_dir) && cwd.iter().any(|part| part == "shell"))
        });
        let sandboxes = rig_dir.join("state/work/shell").read_dir().into_iter().flatten().flatten();
        processes.chain(sandboxes).map(|entry| entry.path().display().to_string()).collect()
    }
}

pub struct Rig<B> {
    pub repo: Repo,
    pub backend: B,
    dir: TempDir,
}

impl<B: Backend> Rig<B> {
    pub fn new(backend: B) -> Self {
        let dir = TempDir::new().unwrap();
        std::fs::write(dir.path().join("nodewell.toml"), "").unwrap();
        Self { repo: Repo::new(dir.path(), "app"), backend, dir }
    }

    /// A rig whose repository has one commit, with this workflow as `ci`.
    pub fn with_workflow(backend: B, yaml: &str) -> Self {
        let rig = Self::new(backend);
        rig.repo.workflow("ci", yaml).commit();
        rig
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn set_config(&self, toml: &str) {
        std::fs::write(self.path("nodewell.toml"), toml).unwrap();
    }

    fn configured(&self, mut command: Command, args: &[&str]) -> Command {
        command.arg(&self.repo.path).args(args);
        command
            .env("NODEWELL_CONFIG", self.path("nodewell.toml"))
            .env("NODEWELL_DEFAULT_IMAGE", IMAGE);
        command.env("NODEWELL_POLL", "200ms").env("NODEWELL_NO_AGENT", "1");
        // So that the room on this machine decides nothing.
        command.env("NODEWELL_DISK_FLOOR", "0");
        self.backend.configure(&mut command);
        command
    }

    pub fn run_command(&self, args: &[&str]) -> Command {
        let mut command = nodewell();
        command.arg("run").arg("--state-dir").arg(self.path("state"));
        self.configured(command, args)
    }

    /// `nodewell run`, which must leave nothing behind however it ends.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Finished {
        let finished = finish(&mut self.run_command(args));
        assert_eq!(self.leftovers(), [""; 0], "{finished:?}");
        finished
    }

    pub fn serve_command(&self, args: &[&str]) -> Command {
        self.configured(Server::command(&self.path("state")), args)
    }

    #[track_caller]
    pub fn serve(&self, args: &[&str]) -> Server {
        Server::start(&mut self.serve_command(args))
    }

    pub fn leftovers(&self) -> Vec<String> {
        self.backend.leftovers(self.dir.path())
    }
}

impl Server {
    /// Newest first.
    pub fn runs(&self) -> Vec<Value> {
        serde_json::from_value(self.json("/api/v1/runs")["runs"].take()).unwrap()
    }

    /// Waits for the workflow's newest run to be of this commit, or of any if `sha` is empty.
    #[track_caller]
    pub fn run_id(&self, workflow: &str, sha: &str) -> String {
        wait_for(&format!("a run of {workflow}"), || {
            let is_it =
                |run: &Value| run["workflow"] == workflow && (sha.is_empty() || run["sha"] == sha);
            Some(self.runs().into_iter().find(is_it)?["id"].as_str()?.to_owned())
        })
    }

    pub fn run(&self, id: &str) -> Value {
        self.json(&format!("/api/v1/runs/{id}"))
    }

    pub fn log(&self, id: &str) -> String {
        self.text(&format!("/api/v1/runs/{id}/log"))
    }

    /// Waits for a whole line of the log, while the run goes on.
    #[track_caller]
    pub fn wait_for_output(&self, id: &str, line: &str) {
        wait_until(&format!("the line {line:?}"), || {
            let (has_ended, log) = (!self.run(id)["finished_at"].is_null(), self.log(id));
            let is_there = log.lines().any(|printed| printed == line);
            assert!(is_there || !has_ended, "the run ended without {line:?}:\n{log}");
            is_there
        });
    }

    #[track_caller]
    pub fn wait_for_reason(&self, id: &str, words: &str) {
        wait_until(&format!("the reason {words:?}"), || {
            let run = self.run(id);
            let says_it = run["reason"].to_string().contains(words);
            assert!(says_it || run["finished_at"].is_null(), "{run:#}\n{}", self.log(id));
            says_it
        });
    }

    /// Waits for the run to end, and asserts how.
    #[track_caller]
    pub fn ends_as(&self, id: &str, status: &str) -> Value {
        let run = wait_for("the run to end", || {
            Some(self.run(id)).filter(|run| !run["finished_at"].is_null())
        });
        assert_eq!(run["status"], status, "{run:#}\n{}", self.log(id));
        run
    }
}
