//! `nodewell serve`: starts the parts, joins them, and follows signals.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use axum::Router;
use nodewell_agent::systemd::{self, NotifyState};
use prometheus_client::registry::Registry;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::cli::{self, Command, Invocation};
use crate::config::{ConfigFlag, Tables};
use crate::signals::StopSignals;
use crate::state_dir::{StateDir, StateDirFlag};
use crate::{api, dashboard, fleet, http, runs};

#[derive(clap::Args)]
#[group(id = "serve")]
pub struct Flags {
    #[command(flatten)]
    config: ConfigFlag,
    #[command(flatten)]
    pub state_dir: StateDirFlag,
    #[command(flatten)]
    http: http::Flags,
    #[command(flatten)]
    fleet: fleet::Flags,
    #[command(flatten)]
    pub runs: runs::Flags,
}

pub async fn serve(flags: Flags, tables: Tables) -> anyhow::Result<ExitCode> {
    let mut stop = StopSignals::listen()?;
    let mut hangup = signal(SignalKind::hangup())?;
    tracing::info!("nodewell {}", nodewell_agent::VERSION);

    let claim = StateDir::claim(flags.state_dir.path()?)?;
    let state_dir = claim.path();
    let run_settings = flags.runs.settings(&tables, state_dir).await?;
    let server = http::Server::bind(state_dir, &flags.http).await?;
    let fleet = Arc::new(fleet::Service::start(state_dir, &flags.fleet, &tables).await?);
    let (_threads, runs) =
        runs::Threads::start(|| runs::Service::start(state_dir, run_settings, fleet.fleet()))?;
    let runs = Arc::new(runs?);
    runs.raise_alarms_in(fleet.clone());

    let mut metrics = Registry::default();
    fleet.register_metrics(&mut metrics);
    runs.register_metrics(&mut metrics);
    let routes = Router::new()
        .merge(api::routes(metrics))
        .merge(fleet.routes())
        .merge(runs.routes())
        .merge(dashboard::routes(fleet.fleet(), runs.ci()));
    crate::output::line(format_args!("dashboard: {}", server.url()))?;
    let stop_http = CancellationToken::new();
    let http = tokio::spawn(server.serve(routes, stop_http.clone()));
    systemd::tell(NotifyState::Ready);

    let mut drain_timeout = flags.runs.drain_timeout;
    loop {
        tokio::select! {
            () = stop.next() => break,
            _ = hangup.recv() => match reload(state_dir, &fleet, &runs).await {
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
    state_dir: &Path,
    fleet: &fleet::Service,
    runs: &runs::Service,
) -> anyhow::Result<Duration> {
    let Invocation { cli, tables } = cli::parse()?;
    let Command::Serve(flags) = cli.command else { bail!("the command is no longer `serve`") };
    let run_settings = flags.runs.settings(&tables, state_dir).await?;
    fleet.reload(&flags.fleet, &tables)?;
    runs.reload(run_settings);
    Ok(flags.runs.drain_timeout)
}
