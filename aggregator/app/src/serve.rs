//! `nodewell serve`: starts the parts, joins them, and follows signals.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::bail;
use axum::Router;
use prometheus_client::registry::Registry;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::cli::{self, Command, Invocation};
use crate::config::{ConfigFlag, Tables};
use crate::state_dir::{StateDir, StateDirFlag};
use crate::{api, dashboard, fleet, http};

#[derive(clap::Args)]
#[group(id = "serve")]
pub struct Flags {
    #[command(flatten)]
    config: ConfigFlag,
    #[command(flatten)]
    state_dir: StateDirFlag,
    #[command(flatten)]
    http: http::Flags,
    #[command(flatten)]
    fleet: fleet::Flags,
}

pub async fn serve(flags: Flags, tables: Tables) -> anyhow::Result<ExitCode> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;
    tracing::info!("nodewell {}", env!("CARGO_PKG_VERSION"));

    let state_dir = StateDir::claim(flags.state_dir.path()?)?;
    let server = http::Server::bind(state_dir.path(), &flags.http).await?;
    let fleet = Arc::new(fleet::Service::start(state_dir.path(), &flags.fleet, &tables).await?);

    let mut metrics = Registry::default();
    fleet.register_metrics(&mut metrics);
    let routes = Router::new()
        .merge(api::routes(metrics))
        .merge(fleet.routes())
        .merge(dashboard::routes(fleet.clone()));
    crate::output::line(format_args!("dashboard: {}", server.url()))?;
    let stop_http = CancellationToken::new();
    let http = tokio::spawn(server.serve(routes, stop_http.clone()));

    loop {
        tokio::select! {
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            _ = hangup.recv() => match reload(&fleet) {
                Ok(()) => tracing::info!("read the settings again"),
                Err(error) => tracing::error!("the old settings stay in force: {error:#}"),
            },
        }
    }
    stop_http.cancel();
    fleet.shut_down().await;
    http.await??;
    tracing::info!("handed over");
    Ok(ExitCode::SUCCESS)
}

fn reload(fleet: &fleet::Service) -> anyhow::Result<()> {
    let Invocation { cli, tables } = cli::parse()?;
    let Command::Serve(flags) = cli.command else { bail!("the command is no longer `serve`") };
    fleet.reload(&flags.fleet, &tables)
}
