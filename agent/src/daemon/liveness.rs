//! Tracks whether the agent's loop is making progress, for probes and the watchdog.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use nodewell_proto::{
    Acknowledgement, AgentMessage, Credential, GroupFiles, Hello, Memory, PolicyStatus,
};
use tokio::sync::mpsc;

use super::{Dial, DialError, Incoming, Source};
use crate::monitor::Sample;

/// How late a sample may be. A stuck device delays one by a few seconds at most.
const GRACE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Health {
    Connected,
    Disconnected,
    /// A sample is overdue. Only a restart helps.
    Stuck,
}

#[derive(Clone)]
pub struct Liveness {
    interval: Duration,
    activity: Arc<Mutex<Activity>>,
}

#[derive(Default)]
struct Activity {
    /// An agent that waits for its inventory asks for no sample, and is not stuck.
    asking_since: Option<Instant>,
    /// The reporter holds the other end while the stream is open.
    stream: Option<mpsc::WeakSender<AgentMessage>>,
}

/// Wraps a `Source` or a `Dial`, and records its activity in a `Liveness`.
pub struct Watched<T> {
    inner: T,
    liveness: Liveness,
}

impl Liveness {
    pub fn new(interval: Duration) -> Self {
        Self { interval, activity: Arc::default() }
    }

    pub fn watch<T>(&self, inner: T) -> Watched<T> {
        Watched { inner, liveness: self.clone() }
    }

    pub fn health(&self, now: Instant) -> Health {
        let activity = self.activity();
        if activity.asking_since.is_some_and(|since| now > since + self.interval + GRACE) {
            Health::Stuck
        } else if activity.stream.as_ref().is_some_and(|stream| stream.strong_count() > 0) {
            Health::Connected
        } else {
            Health::Disconnected
        }
    }

    fn activity(&self) -> MutexGuard<'_, Activity> {
        self.activity.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<S: Source> Source for Watched<S> {
    async fn next(&mut self) -> Sample {
        self.liveness.activity().asking_since.get_or_insert_with(Instant::now);
        let sample = self.inner.next().await;
        self.liveness.activity().asking_since = None;
        sample
    }

    fn memory(&self) -> Memory {
        self.inner.memory()
    }

    fn restore(&mut self, memory: Memory) {
        self.inner.restore(memory);
    }

    fn set_acknowledgements(&mut self, all: Vec<Acknowledgement>) {
        self.inner.set_acknowledgements(all);
    }

    fn set_group_files(&mut self, files: &GroupFiles) -> bool {
        self.inner.set_group_files(files)
    }

    fn policy_status(&self) -> PolicyStatus {
        self.inner.policy_status()
    }

    fn request_sample(&mut self, request: i64) {
        self.inner.request_sample(request);
    }

    fn answered_request(&self) -> i64 {
        self.inner.answered_request()
    }
}

impl<D: Dial> Dial for Watched<D> {
    async fn dial(
        &mut self,
        hello: &Hello,
    ) -> Result<(mpsc::Sender<AgentMessage>, Incoming), DialError> {
        let (outgoing, incoming) = self.inner.dial(hello).await?;
        self.liveness.activity().stream = Some(outgoing.downgrade());
        Ok((outgoing, incoming))
    }

    fn renew(&mut self, credential: Credential) {
        self.inner.renew(credential);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Source for mpsc::Receiver<Sample> {
        async fn next(&mut self) -> Sample {
            self.recv().await.unwrap()
        }

        fn memory(&self) -> Memory {
            Memory::default()
        }

        fn restore(&mut self, _: Memory) {}

        fn set_acknowledgements(&mut self, _: Vec<Acknowledgement>) {}

        fn set_group_files(&mut self, _: &GroupFiles) -> bool {
            false
        }

        fn policy_status(&self) -> PolicyStatus {
            PolicyStatus::default()
        }
    }

    #[tokio::test]
    async fn it_is_stuck_only_while_a_sample_is_overdue() {
        let liveness = Liveness::new(Duration::from_mins(10));
        let in_minutes = |minutes| liveness.health(Instant::now() + Duration::from_mins(minutes));
        let (samples, source) = mpsc::channel::<Sample>(1);
        let mut source = liveness.watch(source);
        assert_eq!(in_minutes(60), Health::Disconnected);

        tokio::time::timeout(Duration::ZERO, source.next()).await.unwrap_err();
        assert_eq!([in_minutes(10), in_minutes(12)], [Health::Disconnected, Health::Stuck]);

        samples.send(Sample::default()).await.unwrap();
        source.next().await;
        assert_eq!(in_minutes(60), Health::Disconnected);
    }
}
