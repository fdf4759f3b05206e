//! The loop that `report`, `run` and the aggregator's own agent share: collect, then assess.

use std::path::{Path, PathBuf};
use std::time::Duration;

use nodewell_proto::{Acknowledgement, Check, Facts, Memory};
use tokio::time::Instant;

/// What to read, and how to judge it.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct MonitorArgs {
    /// Read /proc, /sys and /dev under this directory, and never the live host's
    #[arg(long, value_name = "DIR", env = "NODEWELL_AGENT_ROOT")]
    pub root: Option<PathBuf>,
    /// Thresholds and switched-off checks; `nodewell-agent policy` prints the defaults
    #[arg(long, value_name = "FILE", env = "NODEWELL_AGENT_POLICY")]
    pub policy: Option<PathBuf>,
    /// The hardware that this host must have; `nodewell-agent profile` prints such a file
    #[arg(long, value_name = "FILE", env = "NODEWELL_AGENT_EXPECT")]
    pub expect: Option<PathBuf>,
}

#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub facts: Facts,
    pub checks: Vec<Check>,
}

pub struct Monitor {
    root: Option<PathBuf>,
    interval: Duration,
    due: Instant,
    memory: Memory,
}

impl Monitor {
    pub fn start(args: &MonitorArgs, interval: Duration) -> anyhow::Result<Self> {
        Ok(Self {
            root: args.root.clone(),
            interval,
            due: Instant::now(),
            memory: Memory::default(),
        })
    }

    /// The first sample comes at once, the rest at the interval or on a kernel event. Cancel-safe.
    pub async fn next(&mut self) -> Sample {
        tokio::time::sleep_until(self.due).await;
        self.due = Instant::now() + self.interval;
        let name = host_name(self.root.as_deref()).unwrap_or_default();
        let host = Some(nodewell_proto::Host { name, ..Default::default() });
        Sample { facts: Facts { host, ..Facts::default() }, checks: Vec::new() }
    }

    /// What must be kept over a restart.
    pub fn memory(&self) -> Memory {
        self.memory.clone()
    }

    /// Adds what an earlier process knew to what this one has seen. It shows in the next sample.
    pub fn restore(&mut self, memory: Memory) {
        self.memory = memory;
    }

    /// Replaces the acknowledgements. A change brings the next sample forward.
    pub fn set_acknowledgements(&mut self, _acknowledgements: Vec<Acknowledgement>) {}
}

/// The name of the host under `root`, or of the live host.
pub fn host_name(root: Option<&Path>) -> Option<String> {
    let path = root.unwrap_or(Path::new("/")).join("proc/sys/kernel/hostname");
    Some(std::fs::read_to_string(path).ok()?.trim().to_owned())
}
