//! Starting the built binaries and reading what they print.

use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use crate::wait_for;

/// The path of a binary in the build folder of the running test.
pub fn binary(name: &str) -> PathBuf {
    let test = std::env::current_exe().unwrap();
    let path = test.ancestors().nth(2).unwrap().join(name);
    assert!(path.exists(), "{} is not built; run `cargo test --workspace`", path.display());
    path
}

pub fn nodewell() -> Command {
    isolated("nodewell")
}

pub fn agent() -> Command {
    isolated("nodewell-agent")
}

/// A command that sees none of the developer's settings, clusters or proxies.
fn isolated(name: &str) -> Command {
    let mut command = Command::new(binary(name));
    command.env_clear().env("HOME", "/nonexistent").stdin(Stdio::null());
    command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn finish(command: &mut Command) -> Finished {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    Finished {
        code: output.status.code(),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

impl Finished {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stdout or stderr holds the text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let found = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(found, "no {text:?} in:\n{}\n{}", self.stdout, self.stderr);
        self
    }
}

/// A process in the background. It is killed when dropped, and a failing test shows its output.
pub struct Daemon {
    child: Child,
    output: NamedTempFile,
}

impl Daemon {
    pub fn start(command: &mut Command) -> Self {
        let output = NamedTempFile::new().unwrap();
        let writer = || output.as_file().try_clone().unwrap();
        let child = command.stdout(writer()).stderr(writer()).spawn().unwrap();
        Self { child, output }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Stdout and stderr so far.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.output.path()).unwrap()).into_owned()
    }

    /// Waits for a whole line that holds the text, and returns what follows the text on it.
    #[track_caller]
    pub fn wait_for_line(&mut self, text: &str) -> String {
        wait_for(&format!("a line with {text:?}"), || {
            let ended = self.child.try_wait().unwrap();
            let output = self.output();
            let rest = output.split_once(text).and_then(|(_, rest)| rest.split_once('\n'));
            assert!(rest.is_some() || ended.is_none(), "it ended without saying {text:?}");
            rest.map(|(line, _)| line.to_owned())
        })
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid().cast_signed()), signal).unwrap();
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        wait_for("the process to exit", || self.child.try_wait().unwrap())
    }

    #[track_caller]
    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        self.wait_for_exit()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("--- output of process {} ---\n{}", self.pid(), self.output());
        }
    }
}
