//! The agent's own streaming code, in this process, on samples that a test makes up.

use std::path::Path;
use std::time::Duration;

use nodewell_agent::daemon::{Agent, Remote, Source, StateDir};
use nodewell_agent::monitor::{Policies, Sample};
use nodewell_proto::{Acknowledgement, Check, Gauge, Grade, GroupFiles, Memory, PolicyStatus};
use tempfile::TempDir;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use super::{Aggregator, RUNTIME};

/// So long that a stalled test is not taken for a lost node.
const INTERVAL: Duration = Duration::from_secs(30);

/// Dropping it is a crash.
pub struct Simulated {
    samples: mpsc::Sender<Sample>,
    stop: Option<oneshot::Sender<()>>,
    task: JoinHandle<()>,
    _state_dir: TempDir,
}

struct Fed {
    samples: mpsc::Receiver<Sample>,
    /// It reads its group's files as any agent does, and grades nothing by them.
    policies: Policies,
}

impl Simulated {
    /// Starts with one passing check, and waits until the aggregator shows it.
    pub fn join(aggregator: &Aggregator, node: &str) -> Self {
        let simulated = Self::start(aggregator, node, TempDir::new().unwrap(), INTERVAL);
        simulated.grade(Grade::Pass, "fine");
        aggregator.wait_for_node(node, "grade", "pass");
        simulated
    }

    pub fn start(aggregator: &Aggregator, node: &str, dir: TempDir, interval: Duration) -> Self {
        Self::connect(&aggregator.address, &aggregator.token_file, node, dir, interval)
    }

    pub fn connect(
        address: &str,
        token_file: &Path,
        node: &str,
        dir: TempDir,
        interval: Duration,
    ) -> Self {
        let state_dir = StateDir::claim(Path::to_owned(dir.path())).unwrap();
        let remote =
            Remote::new(address.into(), Some(token_file.into()), state_dir.clone()).unwrap();
        let agent = Agent { node: node.into(), interval, ephemeral: false, state_dir };
        let ((samples, fed), (stop, stopped)) = (mpsc::channel(1), oneshot::channel());
        let streaming =
            agent.stream(Fed { samples: fed, policies: Policies::default() }, remote, async {
                drop(stopped.await)
            });
        let task = RUNTIME.spawn(async { streaming.await.unwrap() });
        Self { samples, stop: Some(stop), task, _state_dir: dir }
    }

    /// Waits until the agent has taken the sample before this one.
    pub fn feed(&self, sample: Sample) {
        self.samples.blocking_send(sample).unwrap();
    }

    /// For async code, to feed it through.
    pub fn feeder(&self) -> mpsc::Sender<Sample> {
        self.samples.clone()
    }

    /// Feeds a sample of one sensor.
    pub fn grade(&self, grade: Grade, summary: &str) {
        self.feed(sample_of([Check { summary: summary.into(), ..sensor("cpu", grade, 40.0) }]));
    }

    pub fn say_goodbye(mut self) {
        self.stop = None;
        RUNTIME.block_on(&mut self.task).unwrap();
    }
}

impl Drop for Simulated {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Source for Fed {
    async fn next(&mut self) -> Sample {
        match self.samples.recv().await {
            Some(sample) => sample,
            None => std::future::pending().await,
        }
    }

    fn memory(&self) -> Memory {
        Memory::default()
    }

    fn restore(&mut self, _memory: Memory) {}

    fn set_acknowledgements(&mut self, _all: Vec<Acknowledgement>) {}

    fn set_group_files(&mut self, files: &GroupFiles) -> bool {
        self.policies.set_group_files(files)
    }

    fn policy_status(&self) -> PolicyStatus {
        self.policies.status().clone()
    }
}

pub fn sample_of(checks: impl Into<Vec<Check>>) -> Sample {
    Sample { checks: checks.into(), ..Sample::default() }
}

pub fn sensor(name: &str, grade: Grade, celsius: f64) -> Check {
    Check {
        id: "thermal.sensor".into(),
        subject: name.into(),
        identity: format!("chip/{name}"),
        grade: grade.into(),
        summary: format!("{celsius} °C"),
        advice: if grade.is_alarm() { "Check the fans.".into() } else { String::new() },
        evidence: [("temperature_celsius".into(), celsius.into())].into(),
        gauges: vec![Gauge { key: "temperature_celsius".into(), ..Gauge::default() }],
        ..Check::default()
    }
}
