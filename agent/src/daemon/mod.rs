//! `nodewell-agent run`: streams the host's checks to an aggregator.
//!
//! `reporter` turns samples into messages, `spool` keeps what must outlive an outage, `link` keeps
//! a stream open, and `remote` opens one over the network. `liveness` tracks whether they are
//! making progress.

mod boots;
mod grades;
mod link;
mod liveness;
mod remote;
mod reporter;
mod spool;
mod state_dir;
mod status;
mod tls;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow};
use nodewell_base::units;
use nodewell_proto::fleet::check_node_name;
use nodewell_proto::{Acknowledgement, GroupFiles, Hello, Memory, PolicyStatus};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

pub use self::link::{Dial, DialError, Incoming};
use self::liveness::Liveness;
pub use self::remote::Remote;
use self::reporter::Reporter;
use self::spool::Spool;
pub use self::state_dir::StateDir;
pub use self::status::{StatusArgs, status};
use crate::monitor::{self, Monitor, MonitorArgs, Sample};

#[derive(clap::Args)]
pub struct RunArgs {
    /// The aggregator's gRPC address
    #[arg(long, env = "NODEWELL_AGENT_SERVER", value_name = "HOST:PORT", value_parser = host_and_port)]
    server: String,
    /// A file with the token from `nodewell token create`. It is read only to enrol
    #[arg(long, env = "NODEWELL_AGENT_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Where to keep the key and the spool [default: $STATE_DIRECTORY, else
    /// ~/.local/state/nodewell-agent]
    #[arg(long, env = "NODEWELL_AGENT_STATE_DIR", value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// This node's name [default: the host's name]
    #[arg(long, env = "NODEWELL_AGENT_NODE", value_name = "NAME")]
    node: Option<String>,
    /// This node comes and goes, so its absence is no alarm
    #[arg(long, env = "NODEWELL_AGENT_EPHEMERAL", value_parser = clap::builder::BoolishValueParser::new())]
    ephemeral: bool,
    /// The time between samples, from 100ms to 1h
    #[arg(long, env = "NODEWELL_AGENT_INTERVAL", default_value = "10s", value_parser = interval)]
    interval: Duration,
    #[command(flatten)]
    monitor: MonitorArgs,
}

/// Runs until SIGTERM or SIGINT. It fails only where trying again cannot help.
pub fn run(args: RunArgs) -> anyhow::Result<()> {
    nodewell_base::abort_on_panic();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(stream_until_signalled(args));
    // A name lookup may still hang in the runtime's pool.
    runtime.shutdown_background();
    result
}

async fn stream_until_signalled(args: RunArgs) -> anyhow::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;
    tracing::info!("nodewell-agent {}", crate::VERSION);

    let node = match args.node {
        Some(node) => node,
        None => monitor::host_name(args.monitor.root.as_deref())
            .context("cannot read the host's name; pass --node")?,
    };
    check_node_name(&node).map_err(|rule| anyhow!("cannot use {node:?}: {rule}; pass --node"))?;
    let mut monitor = Monitor::start(&args.monitor, args.interval)?;
    let reloads = monitor.reloads();
    tokio::spawn(async move {
        while hangup.recv().await.is_some() {
            reloads.notify_one();
        }
    });
    let state_dir = StateDir::claim(args.state_dir.map_or_else(state_dir::default_path, Ok)?)?;
    let boot = boots::BootMarker::set(state_dir.clone(), &mut monitor);
    let remote = Remote::new(args.server, args.token_file, state_dir.clone())?;
    let liveness = Liveness::new(args.interval);
    status::answer_probes(&state_dir, liveness.clone());
    status::notify_systemd(liveness.clone());
    let agent = Agent { node, interval: args.interval, ephemeral: args.ephemeral, state_dir };
    let signalled = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        // The clean stop is recorded at once, since a shutdown may not wait for the goodbye.
        drop(boot);
    };
    agent.stream(liveness.watch(monitor), liveness.watch(remote), signalled).await
}

/// One node's side of the stream. An aggregator runs one for its own host.
pub struct Agent {
    pub node: String,
    pub interval: Duration,
    pub ephemeral: bool,
    pub state_dir: StateDir,
}

impl Agent {
    /// Streams until `stop`, then says goodbye.
    pub async fn stream(
        self,
        source: impl Source,
        dial: impl Dial,
        stop: impl Future<Output = ()>,
    ) -> anyhow::Result<()> {
        let spool = Spool::open(self.state_dir)?;
        let hello = Hello {
            node: self.node,
            agent_version: crate::VERSION.to_owned(),
            interval_ms: self.interval.as_millis() as u64,
            ephemeral: self.ephemeral,
            wants_state: spool.memory().is_none(),
            instance: fastrand::u64(..),
            takes_group_files: true,
        };
        let (events, received) = mpsc::channel(4);
        tokio::select! {
            fatal = link::keep_open(dial, hello, events) => Err(fatal),
            () = Reporter::new(source, spool, self.interval).run(received, stop) => Ok(()),
        }
    }
}

/// Where samples come from: a [`Monitor`], or a simulated host in a benchmark.
pub trait Source: Send {
    /// Must be safe to cancel.
    fn next(&mut self) -> impl Future<Output = Sample> + Send;
    fn memory(&self) -> Memory;
    fn restore(&mut self, memory: Memory);
    fn set_acknowledgements(&mut self, all: Vec<Acknowledgement>);
    /// Returns whether the files were accepted.
    fn set_group_files(&mut self, files: &GroupFiles) -> bool;
    fn policy_status(&self) -> PolicyStatus;
    /// By default the request is ignored, as an agent of 0.1.0 ignores it.
    fn request_sample(&mut self, _request: i64) {}
    fn answered_request(&self) -> i64 {
        0
    }
}

impl Source for Monitor {
    async fn next(&mut self) -> Sample {
        Monitor::next(self).await
    }

    fn memory(&self) -> Memory {
        Monitor::memory(self)
    }

    fn restore(&mut self, memory: Memory) {
        Monitor::restore(self, memory);
    }

    fn set_acknowledgements(&mut self, all: Vec<Acknowledgement>) {
        Monitor::set_acknowledgements(self, all);
    }

    fn set_group_files(&mut self, files: &GroupFiles) -> bool {
        Monitor::set_group_files(self, files)
    }

    fn policy_status(&self) -> PolicyStatus {
        Monitor::policy_status(self)
    }

    fn request_sample(&mut self, request: i64) {
        Monitor::request_sample(self, request);
    }

    fn answered_request(&self) -> i64 {
        Monitor::answered_request(self)
    }
}

fn host_and_port(text: &str) -> anyhow::Result<String> {
    text.rsplit_once(':')
        .filter(|(host, port)| {
            !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok()
        })
        .context("expected a host and a port with no scheme, such as ci.example.com:7701")?;
    Ok(text.to_owned())
}

pub(crate) fn interval(text: &str) -> anyhow::Result<Duration> {
    Ok(units::duration(text, Duration::from_millis(100)..=Duration::from_hours(1))?)
}
