//! Tells systemd and `nodewell-agent status` how the agent is.
//!
//! Both are served by the agent's one thread, so they fall silent if that is blocked.

use std::io::Read;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use nodewell_base::systemd::{self, NotifyState};
use tokio::io::AsyncWriteExt;
use tokio::net::UnixListener;

use super::liveness::{Health, Liveness};
use super::{StateDir, state_dir};
use crate::output::print;

/// A socket in the state directory, which answers each connection with one line.
const SOCKET_FILE: &str = "status.sock";
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct StatusArgs {
    /// The running agent's state directory [default: as for `run`]
    #[arg(long, env = "NODEWELL_AGENT_STATE_DIR", value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// Pass also while the aggregator cannot be reached, as a liveness probe should
    #[arg(long)]
    alive: bool,
}

pub fn status(args: StatusArgs) -> anyhow::Result<ExitCode> {
    let state_dir = args.state_dir.map_or_else(state_dir::default_path, Ok)?;
    let mut answer = String::new();
    UnixStream::connect(state_dir.join(SOCKET_FILE))
        .and_then(|socket| socket.set_read_timeout(Some(TIMEOUT)).map(|()| socket))
        .and_then(|socket| socket.take(256).read_to_string(&mut answer))
        .with_context(|| format!("no agent answers in {}; see --state-dir", state_dir.display()))?;
    let is_well = match answer.split([':', '\n']).next() {
        Some("connected") => true,
        Some("disconnected") => args.alive,
        Some("stuck") => false,
        _ => bail!("the agent in {} gave no answer", state_dir.display()),
    };
    print(&answer)?;
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn line(health: Health) -> &'static str {
    match health {
        Health::Connected => "connected\n",
        Health::Disconnected => "disconnected: it keeps trying, and its log says why\n",
        Health::Stuck => "stuck: sampling has stopped; restart the agent\n",
    }
}

pub(super) fn answer_probes(state_dir: &StateDir, liveness: Liveness) {
    let path = state_dir.path_of(SOCKET_FILE);
    // The directory is claimed, so a socket in it was left by an agent that has ended.
    _ = std::fs::remove_file(&path);
    let listener = match UnixListener::bind(&path) {
        Ok(listener) => listener,
        Err(error) => {
            let path = path.display();
            return tracing::info!(%error, "cannot listen on {path}, so `status` will fail");
        }
    };
    tokio::spawn(async move {
        loop {
            match listener.accept().await {
                Ok((mut asker, _)) => {
                    _ = asker.write_all(line(liveness.health(Instant::now())).as_bytes()).await;
                }
                Err(_) => tokio::time::sleep(Duration::from_secs(1)).await,
            }
        }
    });
}

/// Reports readiness at once, so that no boot waits for the aggregator, then feeds the watchdog.
pub(super) fn notify_systemd(liveness: Liveness) {
    systemd::notify(NotifyState::Ready);
    let Some(limit) = systemd::watchdog_timeout() else { return };
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(limit / 4).await;
            match liveness.health(Instant::now()) {
                Health::Stuck => {
                    tracing::error!("sampling has stopped, so the watchdog is not fed")
                }
                _ => systemd::notify(NotifyState::Watchdog),
            }
        }
    });
}
