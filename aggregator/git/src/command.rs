//! Runs `git` with no prompt, a time limit, and nothing left behind.

use std::ffi::OsStr;
use std::fs::File;
use std::path::Path;
use std::process::{Output, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use nodewell_base::units::show_duration;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::error::{Error, ErrorKind};
use crate::refusal::refusal;
use crate::remote::Remote;
use crate::sha::Sha;
use crate::stall::{MAX_STALL, until_stalled};

pub const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);
/// A git hook that starts nodewell has these set, and they would point git at another repository.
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
    input: Vec<u8>,
    time_limit: Duration,
    must_progress: bool,
    outlives_us: bool,
}

/// The result of a command whose exit code 0 means yes, and 1 means no.
pub struct Answer {
    pub is_yes: bool,
    pub text: String,
}

impl<'a> Git<'a> {
    /// For work on our own folders. The host's settings, such as filters and hooks, do not apply.
    pub fn local(folder: &Path) -> Self {
        Self::as_user(folder)
            .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")])
            // Newer formats would lock an image's older git out.
            .envs([("GIT_DEFAULT_REF_FORMAT", "files"), ("GIT_INDEX_VERSION", "2")])
    }

    /// Makes a repository with the same hash algorithm as `like`.
    pub fn init(folder: &Path, like: &Sha) -> Self {
        let format = if like.is_sha1() { "sha1" } else { "sha256" };
        Self::local(folder).args(["init", "--quiet", "--template=", "--object-format", format])
    }

    /// Uses the host's credential helpers, with `remote` as `origin`. The URL is not stored.
    pub fn with_remote(mirror: &Path, remote: &'a Remote) -> Self {
        let (url, login) = remote.for_git();
        let mut git = Self { remote: Some(remote), ..Self::as_user(mirror) };
        if let Some((login, origin)) = login {
            git = git.envs(login.variables()).args(login.git_arguments(origin));
        }
        git.envs([("NODEWELL_REMOTE_URL", url)])
            .args(["--git-dir=.", "--config-env=remote.origin.url=NODEWELL_REMOTE_URL"])
    }

    /// Uses the host's git settings, but runs no hook.
    pub fn as_user(folder: &Path) -> Self {
        let mut command = Command::new("git");
        command.current_dir(folder).stdin(Stdio::null()).process_group(0);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "gc.autoDetach=false"]);
        command.envs([("GIT_TERMINAL_PROMPT", "0"), ("GCM_INTERACTIVE", "never"), ("LC_ALL", "C")]);
        command.envs([("SSH_ASKPASS_REQUIRE", "force"), ("SSH_ASKPASS", "false")]);
        for variable in INHERITED {
            command.env_remove(variable);
        }
        Self {
            command,
            remote: None,
            input: Vec::new(),
            time_limit: TIME_LIMIT,
            must_progress: false,
            outlives_us: false,
        }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn envs<const N: usize>(mut self, variables: [(&str, impl AsRef<OsStr>); N]) -> Self {
        self.command.envs(variables);
        self
    }

    pub fn stdin(mut self, file: File) -> Self {
        self.command.stdin(file);
        self
    }

    pub fn input(mut self, input: Vec<u8>) -> Self {
        self.command.stdin(Stdio::piped());
        Self { input, ..self }
    }

    pub fn time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Kills git once its transfer stalls.
    pub fn must_progress(self) -> Self {
        Self { must_progress: true, ..self }
    }

    /// Lets git run on if the caller stops waiting. Only the time limit kills it.
    pub fn outlives_us(self) -> Self {
        Self { outlives_us: true, ..self }
    }

    pub async fn run(self) -> Result<(), Error> {
        self.bytes().await.map(drop)
    }

    pub async fn sha(self) -> Result<Sha, Error> {
        Sha::parse(&self.text().await?)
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
        let cannot_run = |why| Error::new(ErrorKind::NotRun, format_args!("cannot run git: {why}"));
        let mut child = self.command.spawn().map_err(cannot_run)?;
        let group = child.id().map(u32::cast_signed);
        let mut if_dropped = ProcessGroup(group.filter(|_| !self.outlives_us));
        let gave_up = |what, time| {
            drop(ProcessGroup(group));
            let time = show_duration(time);
            Err(Error::new(ErrorKind::TimedOut, format_args!("git {what} in {time}")))
        };
        let stdin = child.stdin.take();
        let feed = async {
            // If git stops reading, its stderr says why.
            if let Some(mut stdin) = stdin {
                let _ = stdin.write_all(&self.input).await;
            }
        };
        let ((), output) = tokio::select! {
            biased;
            ended = async { tokio::join!(feed, child.wait_with_output()) } => ended,
            () = tokio::time::sleep(self.time_limit) => return gave_up("gave no answer", self.time_limit),
            () = until_stalled(group.unwrap_or_default(), MAX_STALL), if self.must_progress => {
                return gave_up("made no progress", MAX_STALL);
            }
        };
        if_dropped.0 = None;
        let output = output.map_err(cannot_run)?;
        match output.status.code() {
            Some(code) if expected_codes.contains(&code) => Ok(output),
            Some(_) => Err(match refusal(&String::from_utf8_lossy(&output.stderr)) {
                Some(why) => Error::new(ErrorKind::Refused, self.redact(why)),
                None => Error::new(ErrorKind::Failed, self.complaint(&output)),
            }),
            None => Err(Error::new(ErrorKind::NotRun, self.complaint(&output))),
        }
    }

    fn complaint(&self, output: &Output) -> String {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let lines =
            stderr.trim().lines().map(str::trim).take_while(|line| !line.is_empty()).take(3);
        let words =
            lines.map(|line| line.trim_start_matches("fatal: ")).collect::<Vec<_>>().join("; ");
        if words.is_empty() {
            format!("git ended with {}", output.status)
        } else {
            self.redact(words)
        }
    }

    fn redact(&self, words: String) -> String {
        match self.remote {
            Some(remote) => remote.redact(&words),
            None => words,
        }
    }
}

/// Kills git's process group when dropped, so that ssh and remote helpers end too.
struct ProcessGroup(Option<i32>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = killpg(Pid::from_raw(leader), Signal::SIGKILL);
        }
    }
}
