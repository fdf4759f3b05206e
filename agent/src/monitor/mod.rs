//! The loop that `report --for`, `run` and the aggregator's own agent share: collect, then assess.

mod policies;
mod sampler;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, UNIX_EPOCH};

use anyhow::Context;
use nodewell_assess::Assessor;
use nodewell_collector::{Collector, DEADLINE, KernelLogReader, Root};
use nodewell_proto::{Acknowledgement, Boots, Check, Facts, GroupFiles, Memory, PolicyStatus};
use tokio::sync::Notify;

pub use self::policies::Policies;
use self::sampler::{Collected, Sampler};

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
    #[command(flatten)]
    pub kernel_log: KernelLogArg,
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct KernelLogArg {
    /// Records in the format of /dev/kmsg; `-` is stdin [default: /dev/kmsg under --root if it
    /// opens, else its dump]
    #[arg(long, value_name = "FILE", env = "NODEWELL_AGENT_KERNEL_LOG")]
    kernel_log: Option<PathBuf>,
}

/// How long a one-shot command may spend reading a long kernel log.
pub(crate) const ONE_SHOT_LOG_TIMEOUT: Duration = Duration::from_secs(60);

impl KernelLogArg {
    pub(crate) fn open(&self, root: &Root, timeout: Duration) -> anyhow::Result<KernelLogReader> {
        let path = self.kernel_log.as_deref();
        KernelLogReader::open(root, path, timeout).with_context(|| {
            format!(
                "cannot use {} as --kernel-log",
                path.unwrap_or(Path::new("/dev/kmsg")).display()
            )
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub facts: Facts,
    pub checks: Vec<Check>,
}

pub struct Monitor {
    root: Root,
    sampler: Sampler,
    log: KernelLogReader,
    /// The pending sample was taken before the log was resumed.
    has_resumed: bool,
    answered_request: i64,
    boots: Option<Boots>,
    assessor: Assessor,
    policies: Policies,
    reloads: Arc<Notify>,
    /// Time is counted on from the start, so that setting the clock makes no counter old or new.
    started: (Instant, f64),
}

impl MonitorArgs {
    /// Refuses what [`Monitor::start`] would, and samples nothing.
    pub fn check(&self) -> anyhow::Result<()> {
        open_root(self.root.as_deref())?;
        self.assessor().map(drop)
    }

    pub(crate) fn assessor(&self) -> anyhow::Result<Assessor> {
        let (policy, expectations) = self.policies()?.resolve();
        Ok(Assessor::new(policy, expectations))
    }

    fn policies(&self) -> anyhow::Result<Policies> {
        Policies::read(self.policy.clone(), self.expect.clone())
    }
}

impl Monitor {
    pub fn start(args: &MonitorArgs, interval: Duration) -> anyhow::Result<Self> {
        let (root, mut policies) = (open_root(args.root.as_deref())?, args.policies()?);
        let log = args.kernel_log.open(&root, DEADLINE)?;
        let (policy, expectations) = policies.resolve();
        let monitor = Self::with(root, log, Assessor::new(policy, expectations), interval)?;
        Ok(Self { policies, ..monitor })
    }

    pub(crate) fn with(
        root: Root,
        log: KernelLogReader,
        assessor: Assessor,
        interval: Duration,
    ) -> anyhow::Result<Self> {
        let started = (Instant::now(), unix_seconds(&root));
        let sampler = Sampler::start(root.clone(), log.clone(), interval, assessor.policy())
            .context("cannot start sampling")?;
        Ok(Self {
            root,
            sampler,
            log,
            has_resumed: false,
            answered_request: 0,
            boots: None,
            assessor,
            policies: Policies::default(),
            reloads: Arc::default(),
            started,
        })
    }

    /// The first sample comes at once, the rest at the interval or on a kernel event. Cancel-safe.
    pub async fn next(&mut self) -> Sample {
        let Collected { mut facts, request, is_extra } = loop {
            tokio::select! {
                biased;
                () = self.reloads.notified() => self.policies.read_again(),
                collected = self.sampler.next() => break collected,
            }
            self.apply_policies();
        };
        if std::mem::take(&mut self.has_resumed) {
            facts.kernel_log = self.log.read().or(facts.kernel_log);
        }
        facts.boots.clone_from(&self.boots);
        self.answered_request = request;
        if is_extra {
            return Sample { checks: self.assessor.assess_extra(&facts, self.now()), facts };
        }
        self.assess(facts)
    }

    /// Asks for an extra sample now.
    pub fn request_sample(&mut self, request: i64) {
        self.sampler.request(request);
    }

    /// The last request that came before the latest sample began.
    pub fn answered_request(&self) -> i64 {
        self.answered_request
    }

    /// A last sample, with even the sources that are read rarely up to date. It blocks.
    pub(crate) fn finish(mut self) -> Sample {
        self.assess(
            Collector::with_log(self.root.clone(), Duration::ZERO, Some(self.log.clone()))
                .collect(),
        )
    }

    fn assess(&mut self, facts: Facts) -> Sample {
        Sample { checks: self.assessor.assess(&facts, self.now()), facts }
    }

    fn now(&self) -> f64 {
        self.started.1 + self.started.0.elapsed().as_secs_f64()
    }

    pub(crate) fn root(&self) -> &Root {
        &self.root
    }

    /// Only a daemon knows how earlier boots ended.
    pub(crate) fn set_boots(&mut self, boots: Boots) {
        self.boots = Some(boots).filter(|boots| !boots.unclean_at_unix.is_empty());
    }

    /// The state that must be kept across a restart.
    pub fn memory(&self) -> Memory {
        Memory { kernel_log: self.log.memory(), ..self.assessor.memory() }
    }

    /// Adds what an earlier process knew to what this one has seen. It shows in the next sample.
    pub fn restore(&mut self, mut memory: Memory) {
        if let Some(earlier) = memory.kernel_log.take() {
            self.log.resume(earlier);
            self.has_resumed = true;
        }
        self.assessor.restore(memory);
        self.sampler.refresh();
    }

    /// Replaces the acknowledgements. A change brings the next sample forward.
    pub fn set_acknowledgements(&mut self, acknowledgements: Vec<Acknowledgement>) {
        if self.assessor.set_acknowledgements(acknowledgements) {
            self.sampler.refresh();
        }
    }

    /// Notifying this makes the monitor read its own policy and profile again.
    pub fn reloads(&self) -> Arc<Notify> {
        self.reloads.clone()
    }

    /// Returns whether the files were accepted.
    pub fn set_group_files(&mut self, files: &GroupFiles) -> bool {
        let is_taken = self.policies.set_group_files(files);
        self.apply_policies();
        is_taken
    }

    pub fn policy_status(&self) -> PolicyStatus {
        self.policies.status().clone()
    }

    fn apply_policies(&mut self) {
        let (policy, expectations) = self.policies.resolve();
        self.sampler.follow(&policy);
        self.assessor.set_policy(policy, expectations);
    }
}

/// The name of the host under `root`, or of the live host.
pub fn host_name(root: Option<&Path>) -> Option<String> {
    nodewell_collector::host_name(&Root::open(root).ok()?)
}

pub(crate) fn open_root(root: Option<&Path>) -> anyhow::Result<Root> {
    let shown = root.unwrap_or(Path::new("/")).display();
    Root::open(root).with_context(|| format!("cannot use {shown} as --root"))
}

pub(crate) fn unix_seconds(root: &Root) -> f64 {
    root.now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}
