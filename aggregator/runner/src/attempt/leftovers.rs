//! Killing all that steps have left running, however it detached.
//!
//! A process can remove the tag from its environment. So this goes by what a process cannot leave:
//! its container, or on the aggregator's host the shell that adopts it.

use std::time::{Duration, Instant};

use nodewell_base::shell_quote;

use super::control::Control;
use super::session::Session;
use crate::blocking::blocking;
use crate::executor::{self, SandboxPaths, Stopped};
use crate::fault::Fault;

/// A process on a dead mount outlives its SIGKILL.
const TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The session dies too, since its memory has held the steps' variables. Returns how many other
/// processes were killed.
pub async fn kill(
    paths: &SandboxPaths,
    control: &Control,
    session: &mut Session,
) -> Result<usize, Stopped> {
    if std::mem::replace(&mut session.is_killed, true) {
        return Ok(0);
    }
    let session_pid = session.all_processes().session_pid;
    let killed = if paths.is_container {
        kill_in_container(control, session_pid).await?
    } else {
        let kill = move || executor::shell::kill_tree(session_pid, TIMEOUT);
        blocking(kill).await.map_err(Fault::cannot("kill what the steps left running"))?
    };
    control.disarm().await?;
    Ok(killed.ok_or_else(|| {
        Fault::infrastructure("a process that a step left running cannot be killed")
    })?)
}

async fn kill_in_container(control: &Control, session_pid: u32) -> Result<Option<usize>, Stopped> {
    let script = format!(
        "{}\nif kill_leftovers {session_pid} {}; then set -- $_leftovers; answer $#; else answer; fi",
        include_str!("leftovers.sh"),
        shell_quote(executor::FIRST_SCRIPT),
    );
    let killed = control.ask(&script).await?.parse().map_err(|_| {
        Fault::infrastructure(
            "the container shares its process namespace, so what steps left running cannot be killed",
        )
    })?;
    let started = Instant::now();
    while control.ask(&format!("count_dying {session_pid}; answer $_dying")).await? != "0" {
        if started.elapsed() > TIMEOUT {
            return Ok(None);
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    Ok(Some(killed))
}
