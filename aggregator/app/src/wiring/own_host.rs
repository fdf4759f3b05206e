//! The embedded agent: the agent's own loop, joined to the fleet in memory.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use nodewell_agent::daemon::{Agent, Dial, DialError, Incoming, StateDir};
use nodewell_agent::monitor::Monitor;
use nodewell_fleet::Fleet;
use nodewell_proto::{AgentMessage, Hello};
use tokio::sync::{Notify, mpsc};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::settings::serve::OwnHostFlags;

const INTERVAL: Duration = Duration::from_secs(10);
/// How long the start waits for the first sample, so that the first page is not empty.
const FIRST_SAMPLE_WAIT: Duration = Duration::from_secs(1);

pub struct OwnHost {
    stop: CancellationToken,
    task: TaskTracker,
    reloads: Arc<Notify>,
}

impl OwnHost {
    pub async fn start(
        fleet: &Fleet,
        state_dir: &Path,
        flags: &OwnHostFlags,
    ) -> anyhow::Result<Option<Self>> {
        if flags.no_agent {
            return Ok(None);
        }
        let (node, args) = flags.agent()?;
        let monitor = Monitor::start(&args, INTERVAL)?;
        let state_dir = StateDir::claim(state_dir.join("agent"))?;
        let agent = Agent { node: node.clone(), interval: INTERVAL, ephemeral: false, state_dir };

        let own = Self {
            stop: CancellationToken::new(),
            task: TaskTracker::new(),
            reloads: monitor.reloads(),
        };
        let streaming =
            agent.stream(monitor, InProcess(fleet.clone()), own.stop.clone().cancelled_owned());
        let task = own.task.spawn(async {
            if let Err(error) = streaming.await {
                tracing::info!("the embedded agent stops: {error:#}");
            }
        });
        let is_graded = || fleet.node(&node).is_ok_and(|node| !node.stale);
        let _ = tokio::time::timeout(FIRST_SAMPLE_WAIT, async {
            while !is_graded() && !task.is_finished() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        })
        .await;
        Ok(Some(own))
    }

    /// Makes the agent reload its policy and its profile.
    pub fn reload(&self) {
        self.reloads.notify_one();
    }

    pub async fn stop(&self) {
        self.stop.cancel();
        self.task.close();
        self.task.wait().await;
    }
}

struct InProcess(Fleet);

impl Dial for InProcess {
    async fn dial(
        &mut self,
        hello: &Hello,
    ) -> Result<(mpsc::Sender<AgentMessage>, Incoming), DialError> {
        let (outgoing, queued) = mpsc::channel(2);
        match self.0.connect_local(hello, ReceiverStream::new(queued)) {
            Ok(replies) => Ok((outgoing, replies)),
            Err(status) if status.code() == tonic::Code::AlreadyExists => {
                Err(DialError::Fatal(anyhow!(status.message().to_owned())))
            }
            Err(status) => Err(DialError::Transient(anyhow!(status.message().to_owned()))),
        }
    }
}
