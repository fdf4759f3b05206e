//! `nodewell serve`: starts the parts, joins them, and follows signals.

mod fitness;
mod fleet;
mod own_host;
mod runs;
mod threads;

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use nodewell_agent::systemd::{self, NotifyState};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use self::threads::Threads;
use crate::server::{self, AppState, Server};
use crate::settings::serve::Flags;
use crate::settings::state_dir::StateDir;
use crate::settings::tables::Tables;
use crate::signals::StopSignals;

/// `announce` gets the dashboard's address, and `read_again` gives the settings after a SIGHUP.
pub async fn serve(
    flags: Flags,
    tables: Tables,
    announce: fn(&str) -> std::io::Result<()>,
    read_again: fn() -> anyhow::Result<(Flags, Tables)>,
) -> anyhow::Result<ExitCode> {
    let mut stop = StopSignals::listen()?;
    let mut hangup = signal(SignalKind::hangup())?;
    tracing::info!("nodewell {}", nodewell_agent::VERSION);

    let claim = StateDir::claim(flags.state_dir.path()?)?;
    let state_dir = claim.path();
    let run_settings = flags.runs.settings(&tables, state_dir).await?;
    let server = Server::bind(state_dir, &flags.http).await?;
    let fleet = Arc::new(fleet::Service::start(state_dir, &flags.fleet, &tables).await?);
    let (_threads, runs) =
        Threads::start(|| runs::Service::start(state_dir, run_settings, fleet.fleet()))?;
    let runs = Arc::new(runs?);
    runs.raise_alarms_in(fleet.clone());

    let routes = server::router(AppState {
        fleet: fleet.fleet(),
        ci: runs.ci(),
        grpc_listen: fleet.grpc_address(),
    });
    announce(server.url())?;
    let stop_http = CancellationToken::new();
    let http = tokio::spawn(server.serve(routes, stop_http.clone()));
    systemd::tell(NotifyState::Ready);

    let mut drain_timeout = flags.runs.drain_timeout;
    loop {
        tokio::select! {
            () = stop.next() => break,
            _ = hangup.recv() => match reload(read_again, state_dir, &fleet, &runs).await {
                Ok(new_timeout) => {
                    drain_timeout = new_timeout;
                    tracing::info!("read the settings again");
                }
                Err(error) => tracing::error!("the old settings stay in force: {error:#}"),
            },
        }
    }
    systemd::tell(NotifyState::Stopping);
    // A second signal ends the runs at once.
    runs.drain(async { drop(tokio::time::timeout(drain_timeout, stop.next()).await) }).await;
    stop_http.cancel();
    fleet.shut_down().await;
    http.await??;
    tracing::info!("handed over");
    Ok(ExitCode::SUCCESS)
}

/// Applies all of the new settings or none. Returns the new drain timeout.
async fn reload(
    read_again: fn() -> anyhow::Result<(Flags, Tables)>,
    state_dir: &Path,
    fleet: &fleet::Service,
    runs: &runs::Service,
) -> anyhow::Result<Duration> {
    let (flags, tables) = read_again()?;
    let run_settings = flags.runs.settings(&tables, state_dir).await?;
    fleet.reload(&flags.fleet, &tables)?;
    runs.reload(run_settings);
    Ok(flags.runs.drain_timeout)
}
