//! The flags of `serve`.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::anyhow;
use nodewell_agent::monitor::{MonitorArgs, host_name};
use nodewell_proto::fleet::check_node_name;

use super::runs;
use super::state_dir::StateDirFlag;

#[derive(Clone, clap::Parser)]
#[group(id = "serve")]
pub struct Flags {
    #[command(flatten)]
    pub config: ConfigFlag,
    #[command(flatten)]
    pub state_dir: StateDirFlag,
    #[command(flatten)]
    pub http: HttpFlags,
    #[command(flatten)]
    pub fleet: FleetFlags,
    #[command(flatten)]
    pub runs: runs::Flags,
    /// The state directory comes from a snapshot,
    /// so deploy and post nothing until `nodewell resume`
    #[arg(long)]
    pub restored: bool,
}

#[derive(clap::Args, Clone)]
pub struct ConfigFlag {
    /// A TOML file of settings [default under systemd: /etc/nodewell/nodewell.toml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(Clone, clap::Args)]
#[group(id = "http")]
pub struct HttpFlags {
    /// The address of the dashboard and the HTTP API
    #[arg(long, default_value = "127.0.0.1:7700", value_name = "ADDRESS")]
    pub listen: SocketAddr,
    /// Serve HTTPS with this PEM certificate chain, which is read again when it changes
    #[arg(long, value_name = "FILE")]
    pub tls_cert: Option<PathBuf>,
    /// The certificate's PEM key [default: the one in the --tls-cert file]
    #[arg(long, value_name = "FILE")]
    pub tls_key: Option<PathBuf>,
}

impl HttpFlags {
    pub fn scheme(&self) -> &'static str {
        if self.tls_cert.is_some() { "https" } else { "http" }
    }
}

#[derive(Clone, clap::Args)]
#[group(id = "fleet")]
pub struct FleetFlags {
    /// The address that agents connect to
    #[arg(long, default_value = "127.0.0.1:7701", value_name = "ADDRESS")]
    pub grpc_listen: SocketAddr,
    #[command(flatten)]
    pub own_host: OwnHostFlags,
}

#[derive(Clone, clap::Args)]
#[group(id = "own-host")]
pub struct OwnHostFlags {
    /// Do not grade this host
    #[arg(long)]
    pub no_agent: bool,
    /// This host's name as a node [default: the host's name]
    #[arg(long, value_name = "NAME")]
    pub agent_node: Option<String>,
    /// Read this host's /proc, /sys and /dev under this directory
    #[arg(long, value_name = "DIR")]
    pub agent_root: Option<PathBuf>,
    /// Thresholds and switched-off checks for this host
    #[arg(long, value_name = "FILE")]
    pub agent_policy: Option<PathBuf>,
    /// The hardware that this host must have
    #[arg(long, value_name = "FILE")]
    pub agent_expect: Option<PathBuf>,
}

impl OwnHostFlags {
    /// Gives this host's name as a node, and its agent's settings.
    pub fn agent(&self) -> anyhow::Result<(String, MonitorArgs)> {
        let node = self.agent_node.clone().or_else(|| host_name(self.agent_root.as_deref()));
        let node = node.unwrap_or_default();
        check_node_name(&node).map_err(|rule| {
            anyhow!("cannot use {node:?}: {rule}; pass --agent-node or --no-agent")
        })?;
        let args = MonitorArgs {
            root: self.agent_root.clone(),
            policy: self.agent_policy.clone(),
            expect: self.agent_expect.clone(),
            ..MonitorArgs::default()
        };
        Ok((node, args))
    }
}
