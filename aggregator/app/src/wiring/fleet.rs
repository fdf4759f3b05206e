//! Starts the fleet, with its listener and the embedded agent.

use std::net::SocketAddr;
use std::path::Path;

use anyhow::Context;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nodewell_base::alarm::Alarms;
use nodewell_base::liveness::Liveness;
use nodewell_fleet::Fleet;
use tokio::net::{TcpListener, TcpSocket};

use super::own_host::OwnHost;
use crate::settings::serve::FleetFlags;
use crate::settings::tables::Tables;

/// Enough file descriptors for the largest fleet, with some to spare.
const DESCRIPTORS: u64 = 65_536;
/// After a restart, a whole fleet connects within seconds.
const BACKLOG: u32 = 4_096;

pub struct Service {
    fleet: Fleet,
    grpc_address: SocketAddr,
    own_host: Option<OwnHost>,
}

impl Service {
    pub async fn start(
        state_dir: &Path,
        flags: &FleetFlags,
        tables: &Tables,
        alarms: Alarms,
        liveness: &Liveness,
    ) -> anyhow::Result<Self> {
        // systemd and most shells start a process with a limit of 1,024 open files.
        let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
        setrlimit(Resource::RLIMIT_NOFILE, soft.max(DESCRIPTORS).min(hard), hard)?;

        let socket = listen(flags.grpc_listen).with_context(|| {
            format!("cannot listen on {}; pass another --grpc-listen", flags.grpc_listen)
        })?;
        let grpc_address = socket.local_addr()?;
        let fleet = Fleet::open(state_dir, &tables.fleet, &tables.alerts, alarms, liveness)?;
        let own_host = OwnHost::start(&fleet, state_dir, &flags.own_host).await?;
        fleet.serve_agents(socket).await;
        tracing::info!("agents connect to {grpc_address}");
        Ok(Self { fleet, grpc_address, own_host })
    }

    pub fn grpc_address(&self) -> SocketAddr {
        self.grpc_address
    }

    pub fn fleet(&self) -> Fleet {
        self.fleet.clone()
    }

    /// Takes new settings, or fails and changes nothing.
    pub fn reload(&self, tables: &Tables) -> anyhow::Result<()> {
        self.fleet.configure(&tables.fleet, &tables.alerts)?;
        self.own_host.iter().for_each(OwnHost::reload);
        Ok(())
    }

    pub async fn shut_down(&self) {
        if let Some(own_host) = &self.own_host {
            own_host.stop().await;
        }
        self.fleet.shut_down().await;
    }
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
