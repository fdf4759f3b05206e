//! Turns samples into messages: everything once on each stream, and then what changed.

use std::io::Read;
use std::pin::pin;
use std::time::Duration;

use flate2::Compression;
use flate2::bufread::GzEncoder;
use nodewell_proto::fleet::{MAX_EVENTS_PER_MESSAGE, pause_after};
use nodewell_proto::{AgentMessage, GroupFiles, Memory, Patch, ServerMessage, Snapshot};
use prost::Message;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout};

use super::Source;
use super::link::LinkEvent;
use super::spool::Spool;
use crate::monitor::Sample;

/// Baselines may move with every sample, so they are saved only this often unless a grade changes.
const MEMORY_PERIOD: Duration = Duration::from_secs(60);
const GOODBYE_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Reporter<S> {
    source: S,
    spool: Spool,
    interval: Duration,
    /// The encoded snapshot that is to be sent next, if it is newer than `sent`.
    unsent: Option<Vec<u8>>,
    sent: Option<Vec<u8>>,
    stream: Option<Stream>,
    memory_due: Instant,
    is_leaving: bool,
}

struct Stream {
    outgoing: mpsc::Sender<AgentMessage>,
    has_pending: bool,
    last_message: Instant,
}

impl<S: Source> Reporter<S> {
    pub fn new(source: S, spool: Spool, interval: Duration) -> Self {
        let mut reporter = Self {
            source,
            spool,
            interval,
            unsent: None,
            sent: None,
            stream: None,
            memory_due: Instant::now(),
            is_leaving: false,
        };
        reporter.restore_memory();
        reporter.source.set_acknowledgements(reporter.spool.acknowledgements().to_vec());
        if *reporter.spool.group_files() != GroupFiles::default() {
            reporter.source.set_group_files(reporter.spool.group_files());
        }
        reporter
    }

    pub async fn run(
        mut self,
        mut events: mpsc::Receiver<LinkEvent>,
        stop: impl Future<Output = ()>,
    ) {
        let mut stop = pin!(stop);
        loop {
            tokio::select! {
                () = &mut stop => break,
                () = self.step(&mut events) => {}
            }
        }
        self.is_leaving = true;
        if self.unsent.is_some() || self.sent.is_some() {
            self.spool.set_memory(self.source.memory().encode_to_vec());
        }
        self.spool.save();
        self.mark_pending();
        let _ = timeout(GOODBYE_TIMEOUT, async {
            while self.stream.is_some() {
                self.step(&mut events).await;
            }
        })
        .await;
    }

    async fn step(&mut self, events: &mut mpsc::Receiver<LinkEvent>) {
        // Without its inventory, an agent would pass a host whose GPU has vanished.
        let may_sample = self.spool.memory().is_some() && !self.is_leaving;
        let send_at = self.next_message_at();
        tokio::select! {
            sample = self.source.next(), if may_sample => self.take_sample(sample),
            Some(event) = events.recv() => self.handle_event(event),
            () = sleep_until(send_at.unwrap_or_else(Instant::now)), if send_at.is_some() => self.send(),
        }
    }

    fn take_sample(&mut self, Sample { facts, checks }: Sample) {
        if self.spool.record(&checks) || Instant::now() >= self.memory_due {
            self.spool.set_memory(self.source.memory().encode_to_vec());
            self.memory_due = Instant::now() + MEMORY_PERIOD;
        }
        self.spool.save();
        let memory = self.spool.memory().unwrap_or_default().to_vec();
        let policy = Some(self.source.policy_status());
        let answered_request = self.source.answered_request();
        let snapshot = Snapshot { facts: Some(facts), checks, memory, policy, answered_request };
        self.unsent = Some(snapshot.encode_to_vec());
        self.mark_pending();
    }

    fn handle_event(&mut self, event: LinkEvent) {
        match event {
            LinkEvent::Opened(outgoing) => {
                self.unsent = self.unsent.take().or(self.sent.take());
                let has_pending = self.unsent.is_some() || self.spool.len() > 0;
                self.stream = Some(Stream { outgoing, has_pending, last_message: Instant::now() });
            }
            LinkEvent::Received(message) => self.take_message(*message),
            LinkEvent::Closed => self.stream = None,
        }
    }

    fn take_message(&mut self, message: ServerMessage) {
        if let Some(files) =
            message.group_files.or(message.welcome.is_some().then(GroupFiles::default))
        {
            self.take_group_files(files);
        }
        if let Some(welcome) = message.welcome
            && self.spool.memory().is_none()
        {
            let last = Snapshot::decode(welcome.last_snapshot.as_slice()).unwrap_or_default();
            self.spool.resume_from(last);
            self.restore_memory();
        }
        if let Some(acknowledgements) = message.acknowledgements
            && acknowledgements.all != self.spool.acknowledgements()
        {
            self.spool.set_acknowledgements(acknowledgements.all.clone());
            self.source.set_acknowledgements(acknowledgements.all);
        }
        if let Some(request) = message.sample_request {
            self.source.request_sample(request);
        }
        if let Some(id) = message.stored_through {
            self.spool.confirm_through(id);
            if self.spool.len() > 0 {
                self.mark_pending();
            }
        }
        self.spool.save();
    }

    fn take_group_files(&mut self, files: GroupFiles) {
        let is_in_force =
            files == *self.spool.group_files() && self.source.policy_status().refusal.is_empty();
        if !is_in_force && self.source.set_group_files(&files) {
            self.spool.set_group_files(files);
        }
    }

    fn restore_memory(&mut self) {
        match self.spool.memory().filter(|memory| !memory.is_empty()).map(Memory::decode) {
            Some(Ok(memory)) => self.source.restore(memory),
            Some(Err(error)) => tracing::warn!("starting without earlier baselines: {error}"),
            None => {}
        }
    }

    fn mark_pending(&mut self) {
        if let Some(stream) = &mut self.stream {
            stream.has_pending = true;
        }
    }

    /// New data is sent as soon as the rate limit allows. A late sample is covered by a keepalive.
    fn next_message_at(&self) -> Option<Instant> {
        let stream = self.stream.as_ref()?;
        let size = self.unsent.as_ref().or(self.sent.as_ref()).map_or(0, Vec::len);
        let pause = pause_after(size);
        let wait = if stream.has_pending { pause } else { pause.max(self.interval * 5 / 4) };
        Some(stream.last_message + wait)
    }

    fn send(&mut self) {
        let Some(stream) = &mut self.stream else { return };
        stream.last_message = Instant::now();
        // While the stream is backed up, newer samples replace the unsent one.
        let Ok(permit) = stream.outgoing.try_reserve() else { return };
        let mut message = AgentMessage {
            events: self.spool.oldest(),
            goodbye: self.is_leaving && self.spool.len() <= MAX_EVENTS_PER_MESSAGE,
            ..AgentMessage::default()
        };
        if let Some(snapshot) = self.unsent.take() {
            match &self.sent {
                Some(sent) => message.patch = Some(Patch::between(sent, &snapshot)),
                None => (message.snapshot, message.gzipped) = (Some(gzip(&snapshot)), true),
            }
            self.sent = Some(snapshot);
        }
        permit.send(message);
        stream.has_pending = false;
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut zipped = Vec::new();
    GzEncoder::new(bytes, Compression::fast())
        .read_to_end(&mut zipped)
        .expect("memory is readable");
    zipped
}
