//! Runs the operator's program, which is given as JSON what a forge would be told.

use std::io::{self, Read, Seek, Write};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use nodewell_forge::markdown::one_line;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::decide::status;
use crate::model::ids::RepoName;
use crate::model::message::{self, Message};
use crate::settings::{ResultCommand, Settings};
use crate::store::Store;

const TIME_LIMIT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    #[error("cannot run {0}: {1}")]
    Io(String, io::Error),
    #[error("{0} did not end in {seconds} s", seconds = TIME_LIMIT.as_secs())]
    TimedOut(String),
    #[error("{0} ended with {1}: {2}")]
    Failed(String, ExitStatus, String),
}

/// This JSON is a public interface. `None` for a run that is no longer kept.
pub fn input(
    command: &ResultCommand,
    store: &Store,
    settings: &Settings,
    repo: &RepoName,
    message: &Message,
) -> crate::error::Result<Option<Value>> {
    let mut input = match message {
        Message::Run { id } => {
            let Some(run) = store.run(id)? else { return Ok(None) };
            let cells = store.cells_of(&run)?;
            let deciding = status::deciding_cell(&cells);
            let status = status::of(&deciding, settings.link(&deciding.id));
            let run = cells.into_iter().find(|cell| cell.id == deciding.id).unwrap_or(run);
            let revision = run.revision.clone();
            let run = (command.describe)(run);
            json!({
                "kind": "run", "pull": revision.pull(), "commit": revision.head(),
                "status": status, "run": run,
            })
        }
        Message::Queue { pull, head, state, description } => {
            let status = message::queue_status(*state, description);
            json!({ "kind": "queue", "pull": pull, "commit": head, "status": status })
        }
        Message::Comment { pull, text, .. } => {
            json!({ "kind": "comment", "pull": pull, "text": text })
        }
        Message::AboutCommit { .. } => return Ok(None),
        Message::Landed { pull, landing } => {
            json!({
                "kind": "landed", "pull": pull, "commit": landing.head, "landed_as": landing.commit,
            })
        }
    };
    (input["schema"], input["repo"]) = (1.into(), json!(repo));
    Ok(Some(input))
}

pub async fn run(
    ResultCommand { program, arguments, .. }: &ResultCommand,
    input: &Value,
) -> Result<(), CommandError> {
    let cannot_run = |error| CommandError::Io(program.clone(), error);
    // Use files and not pipes, so that neither a program that reads nothing nor its daemon blocks
    // us.
    let mut stdin = tempfile::tempfile().map_err(cannot_run)?;
    writeln!(stdin, "{input}").and_then(|()| stdin.rewind()).map_err(cannot_run)?;
    let mut stderr = tempfile::tempfile().map_err(cannot_run)?;
    let mut command = Command::new(program);
    command.args(arguments).process_group(0).kill_on_drop(true);
    command.stdin(stdin).stdout(Stdio::null()).stderr(stderr.try_clone().map_err(cannot_run)?);
    let mut child = command.spawn().map_err(cannot_run)?;
    let Ok(status) = tokio::time::timeout(TIME_LIMIT, child.wait()).await else {
        if let Some(leader) = child.id() {
            let _ = killpg(Pid::from_raw(leader.cast_signed()), Signal::SIGKILL);
        }
        return Err(CommandError::TimedOut(program.clone()));
    };
    let status = status.map_err(cannot_run)?;
    if status.success() {
        return Ok(());
    }
    let mut bytes = Vec::new();
    let _ = stderr.rewind().and_then(|()| stderr.take(4_096).read_to_end(&mut bytes));
    let words = String::from_utf8_lossy(&bytes);
    Err(CommandError::Failed(program.clone(), status, one_line(&words, 300)))
}
