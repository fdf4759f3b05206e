//! The operator's program, which is given as JSON what a forge would be told.

use std::io::{Seek, Write};
use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use nodewell_forge::markdown::one_line;
use serde_json::{Value, json};
use tokio::process::Command;

use super::message::{self, Message};
use super::status;
use crate::service::Ci;
use crate::store;

const TIME_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct ResultCommand {
    pub program: String,
    pub arguments: Vec<String>,
}

impl ResultCommand {
    pub(super) async fn run(&self, input: &Value) -> Result<(), String> {
        let program = &self.program;
        let cannot_run = |error| format!("cannot run {program}: {error}");
        // Files and not pipes, so that neither a program that reads nothing nor its daemon holds us up.
        let mut stdin = tempfile::tempfile().map_err(cannot_run)?;
        writeln!(stdin, "{input}").and_then(|()| stdin.rewind()).map_err(cannot_run)?;
        let mut stderr = tempfile::tempfile().map_err(cannot_run)?;
        let mut command = Command::new(program);
        command.args(&self.arguments).process_group(0).kill_on_drop(true);
        command.stdin(stdin).stdout(Stdio::null()).stderr(stderr.try_clone().map_err(cannot_run)?);
        let mut child = command.spawn().map_err(cannot_run)?;
        let Ok(status) = tokio::time::timeout(TIME_LIMIT, child.wait()).await else {
            if let Some(leader) = child.id() {
                let _ = killpg(Pid::from_raw(leader.cast_signed()), Signal::SIGKILL);
            }
            return Err(format!("{program} did not end in {} s", TIME_LIMIT.as_secs()));
        };
        let status = status.map_err(cannot_run)?;
        if status.success() {
            return Ok(());
        }
        let _ = stderr.rewind();
        let words = std::io::read_to_string(std::io::Read::take(stderr, 4_096)).unwrap_or_default();
        Err(format!("{program} ended with {status}: {}", one_line(&words, 300)))
    }
}

impl Ci {
    /// This JSON is a public interface. `None` for a run that is no longer kept.
    pub(super) fn command_input(
        &self,
        repo: &str,
        message: &Message,
    ) -> store::Result<Option<Value>> {
        let mut input = match message {
            Message::Run { id } => {
                let Some(run) = self.run(id)? else { return Ok(None) };
                let status = status::of(&run, self.run_link(&run));
                json!({ "kind": "run", "pull": run.pull, "commit": run.head_sha, "status": status, "run": run })
            }
            Message::Queue { pull, head, state, description } => {
                let status = message::queue_status(*state, description);
                json!({ "kind": "queue", "pull": pull, "commit": head, "status": status })
            }
            Message::Comment { pull, text, .. } => {
                json!({ "kind": "comment", "pull": pull, "text": text })
            }
            Message::Landed { pull, landing } => {
                json!({ "kind": "landed", "pull": pull, "commit": landing.head, "landed_as": landing.commit })
            }
        };
        (input["schema"], input["repo"]) = (1.into(), repo.into());
        Ok(Some(input))
    }
}
