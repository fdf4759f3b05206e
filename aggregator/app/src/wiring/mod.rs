//! `nodewell serve`: starts the parts, connects them, and handles signals.

pub mod fitness;
mod fleet;
mod own_host;
mod supervisor;
mod threads;

use std::path::Path;
use std::process::ExitCode;

use nodewell_base::alarm::{AlarmKind, Alarms};
use nodewell_base::liveness::Liveness;
use nodewell_base::state_dir::StateDir;
use nodewell_base::systemd::{self, NotifyState};
use nodewell_ci::{Service, Startup};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::fitness::FleetNodes;
use self::threads::Threads;
use crate::access::Access;
use crate::api::viewer::Viewer;
use crate::bridge::CiBridge;
use crate::server::{self, AppState, Server};
use crate::settings::conflicts::{self, NeedsRestart, StartupSettings};
use crate::settings::layers::Given;
use crate::settings::secrets;
use crate::settings::serve::Flags;
use crate::signals::StopSignals;

/// `announce` gets the dashboard's address once it answers.
pub async fn serve(
    typed: &Flags,
    given: &Given,
    announce: fn(&str, &Access) -> std::io::Result<()>,
) -> anyhow::Result<ExitCode> {
    let liveness = Liveness::default();
    supervisor::supervise(&liveness, run(typed, given, announce, &liveness)).await
}

async fn run(
    typed: &Flags,
    given: &Given,
    announce: fn(&str, &Access) -> std::io::Result<()>,
    liveness: &Liveness,
) -> anyhow::Result<ExitCode> {
    let mut stop = StopSignals::listen()?;
    let mut hangup = signal(SignalKind::hangup())?;
    tracing::info!("nodewell {}", nodewell_base::version!());

    let (flags, tables) = given.load_serve(typed)?;
    conflicts::check(&flags, &tables)?;
    let at_start = StartupSettings::of(&flags);
    let claim = StateDir::claim(flags.state_dir.prepare()?, "`nodewell serve`")?;
    let state_dir = claim.path();
    let run_settings = flags.runs.settings(&tables, state_dir).await?;
    conflicts::check_proofs(&tables, run_settings.as_ref().map_or(&[], |it| &it.repos))?;
    let server = Server::bind(state_dir, &flags.http).await?;
    let alarms = Alarms::default();
    let fleet =
        fleet::Service::start(state_dir, &flags.fleet, &tables, alarms.clone(), liveness).await?;
    let key = nodewell_runner::secrets::abbreviate(&secrets::make_key(state_dir)?);
    tracing::info!("owners seal secrets to {key}, which `nodewell secret key` prints in full");
    let startup = Startup {
        state_dir,
        settings: run_settings,
        is_restored: flags.restored,
        nodes: FleetNodes::new(fleet.fleet()),
        alarms: alarms.clone(),
        liveness,
    };
    let (_threads, runs) = Threads::start(|| Service::start(startup))?;
    let runs = runs?;

    let own_url = server.url().to_owned();
    let url_of =
        |flags: &Flags| flags.runs.public_url.as_ref().map_or(&own_url, |it| &it.0).clone();
    let dashboard_url = watch::Sender::new(url_of(&flags));
    let routes = server::router(AppState {
        access: server.access.clone(),
        dashboard_url: dashboard_url.subscribe(),
        fleet: fleet.fleet(),
        ci: CiBridge {
            handles: runs.handles.clone(),
            state_dir: state_dir.into(),
            viewer: Viewer::Reader.into(),
        },
        grpc_listen: fleet.grpc_address(),
    });
    announce(&own_url, &server.access)?;
    let stop_http = CancellationToken::new();
    let mut http = tokio::spawn(server.serve(routes, stop_http.clone()));
    systemd::notify(NotifyState::Ready);

    let mut drain_timeout = flags.runs.drain_timeout;
    loop {
        tokio::select! {
            () = stop.next() => break,
            ended = &mut http => {
                ended??;
                anyhow::bail!("the HTTP server has ended, so the aggregator stops");
            }
            _ = hangup.recv() => match reload(typed, given, &at_start, state_dir, &fleet, &runs).await {
                Ok(flags) => {
                    drain_timeout = flags.runs.drain_timeout;
                    dashboard_url.send_replace(url_of(&flags));
                    alarms.clear(AlarmKind::Settings);
                    tracing::info!("the settings were reloaded");
                }
                Err(error) => {
                    alarms.raise(AlarmKind::Settings, reload_alarm(&error));
                    tracing::error!("the old settings stay in force: {error:#}");
                }
            },
        }
    }
    systemd::notify(NotifyState::Stopping);
    // A second signal ends the runs at once.
    runs.drain(async { drop(tokio::time::timeout(drain_timeout, stop.next()).await) }).await;
    stop_http.cancel();
    fleet.shut_down().await;
    http.await??;
    tracing::info!("handed over");
    Ok(ExitCode::SUCCESS)
}

/// Applies all of the new settings or none.
async fn reload(
    typed: &Flags,
    given: &Given,
    at_start: &StartupSettings,
    state_dir: &Path,
    fleet: &fleet::Service,
    runs: &Service,
) -> anyhow::Result<Flags> {
    let (flags, tables) = given.load_serve(typed)?;
    conflicts::check(&flags, &tables)?;
    at_start.check_unchanged(&flags)?;
    let run_settings = flags.runs.settings(&tables, state_dir).await?;
    conflicts::check_proofs(&tables, run_settings.as_ref().map_or(&[], |it| &it.repos))?;
    fleet.reload(&tables)?;
    runs.reload(run_settings);
    Ok(flags)
}

/// Readers and webhooks see an alarm, so it quotes nothing of the file.
fn reload_alarm(error: &anyhow::Error) -> String {
    match error.downcast_ref::<NeedsRestart>() {
        Some(why) => format!("the config file was not applied: {why}"),
        None => "the config file was not applied; the aggregator's log says why".to_owned(),
    }
}
