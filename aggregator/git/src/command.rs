//! Runs `git` with no prompt, a time limit, and nothing left behind.

use std::ffi::OsStr;
use std::fs::File;
use std::path::Path;
use std::process::{Output, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::process::Command;

use crate::{Error, Remote};

pub(crate) const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);
/// Set when we are started from a hook, and they would point git at another repository.
const INHERITED: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
];

pub struct Git<'a> {
    command: Command,
    remote: Option<&'a Remote>,
    time_limit: Duration,
}

/// From a command that says yes with exit code 0, and no with 1.
pub struct Answer {
    pub is_yes: bool,
    pub text: String,
}

impl<'a> Git<'a> {
    /// For work on our own folders. The host's settings, such as filters and hooks, do not apply.
    pub fn local(folder: &Path) -> Self {
        let mut git = Self::new(folder, None);
        git.command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        git
    }

    /// With the host's helpers, and `remote` as `origin`. Its URL is not stored.
    pub fn with_remote(mirror: &Path, remote: &'a Remote) -> Self {
        let mut git = Self::new(mirror, Some(remote));
        let (url, token) = remote.for_git();
        git.command.env("NODEWELL_REMOTE_URL", url);
        if let Some(token) = token {
            git.command.envs(token.variables()).args(token.git_arguments());
        }
        git.args(["--git-dir=.", "--config-env=remote.origin.url=NODEWELL_REMOTE_URL"])
    }

    fn new(folder: &Path, remote: Option<&'a Remote>) -> Self {
        let mut command = Command::new("git");
        command.current_dir(folder).stdin(Stdio::null()).process_group(0).kill_on_drop(true);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "gc.autoDetach=false"]);
        command.envs([("GIT_TERMINAL_PROMPT", "0"), ("GCM_INTERACTIVE", "never"), ("LC_ALL", "C")]);
        command.envs([("SSH_ASKPASS_REQUIRE", "force"), ("SSH_ASKPASS", "false")]);
        for variable in INHERITED {
            command.env_remove(variable);
        }
        Self { command, remote, time_limit: TIME_LIMIT }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn envs<const N: usize>(mut self, variables: [(&str, &str); N]) -> Self {
        self.command.envs(variables);
        self
    }

    pub fn stdin(mut self, file: File) -> Self {
        self.command.stdin(file);
        self
    }

    pub fn time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    pub async fn text(self) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.bytes().await?).into_owned())
    }

    pub async fn bytes(self) -> Result<Vec<u8>, Error> {
        Ok(self.output(&[0]).await?.stdout)
    }

    pub async fn answer(self) -> Result<Answer, Error> {
        let Output { status, stdout, .. } = self.output(&[0, 1]).await?;
        Ok(Answer { is_yes: status.success(), text: String::from_utf8_lossy(&stdout).into_owned() })
    }

    async fn output(mut self, expected_codes: &[i32]) -> Result<Output, Error> {
        let cannot_run = |error| Error(format!("cannot run git: {error}"));
        let child = self.command.spawn().map_err(cannot_run)?;
        let mut helpers = ProcessGroup(child.id());
        let Ok(output) = tokio::time::timeout(self.time_limit, child.wait_with_output()).await
        else {
            let limit = humantime::format_duration(self.time_limit);
            return Err(Error(format!("git gave no answer in {limit}")));
        };
        helpers.0 = None;
        let output = output.map_err(cannot_run)?;
        if output.status.code().is_some_and(|code| expected_codes.contains(&code)) {
            return Ok(output);
        }
        let stderr = String::from_utf8_lossy(&output.stderr);
        let lines = stderr.lines().map(str::trim).take_while(|line| !line.is_empty()).take(3);
        let words =
            lines.map(|line| line.trim_start_matches("fatal: ")).collect::<Vec<_>>().join("; ");
        Err(Error(match self.remote {
            _ if words.is_empty() => format!("git ended with {}", output.status),
            Some(remote) => remote.redact(&words),
            None => words,
        }))
    }
}

/// Ends ssh and remote helpers too when git is given up on.
struct ProcessGroup(Option<u32>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = killpg(Pid::from_raw(leader.cast_signed()), Signal::SIGKILL);
        }
    }
}
