//! What an agent keeps over an outage or a restart: unconfirmed events, and the last grades,
//! baselines, acknowledgements and group files.
//!
//! It is one file, replaced whole, so that events and the grades that they led to never disagree.

use std::time::SystemTime;

use anyhow::ensure;
use nodewell_proto::fleet::MAX_EVENTS_PER_MESSAGE;
use nodewell_proto::{Acknowledgement, Check, Gap, GroupFiles, Snapshot, SpooledEvent};
use prost::Message;
use tokio::time::Instant;

use super::{StateDir, grades};

const FILE: &str = "spool";
/// Version 2 lists the faults of a check and of an acknowledgement, and has the group's files. It
/// reads version 1 as it is.
const VERSION: u32 = 2;
const MAX_EVENTS: usize = 2_000;

#[derive(Message)]
struct Contents {
    #[prost(uint32, tag = "1")]
    version: u32,
    #[prost(message, repeated, tag = "2")]
    entries: Vec<Entry>,
    #[prost(message, repeated, tag = "3")]
    grades: Vec<Check>,
    #[prost(bytes, optional, tag = "4")]
    memory: Option<Vec<u8>>,
    #[prost(message, repeated, tag = "5")]
    acknowledgements: Vec<Acknowledgement>,
    /// The node's wall-clock time at the save. It is used only to tell how long the agent was not
    /// running.
    #[prost(int64, tag = "6")]
    saved_unix_ms: i64,
    /// The spool's monotonic time at the save.
    #[prost(uint64, tag = "7")]
    saved_at_ms: u64,
    /// The group files that were last in force.
    #[prost(message, required, tag = "8")]
    group_files: GroupFiles,
}

#[derive(Message)]
struct Entry {
    #[prost(message, required, tag = "1")]
    event: SpooledEvent,
    /// When the event happened, in the spool's monotonic time.
    #[prost(uint64, tag = "2")]
    at_ms: u64,
}

pub struct Spool {
    state_dir: StateDir,
    contents: Contents,
    opened: Instant,
    opened_at_ms: u64,
    is_saved: bool,
    saving_fails: bool,
    /// How many of the oldest events are in the file.
    events_in_file: usize,
    /// Changes are logged only after a save, so that a kill loses no change that the log shows.
    unlogged: Vec<String>,
}

impl Spool {
    pub fn open(state_dir: StateDir) -> anyhow::Result<Self> {
        let path = state_dir.path_of(FILE);
        let read = state_dir.read(FILE)?.map(|bytes| {
            Contents::decode(bytes.as_slice()).ok().filter(|contents| contents.version > 0)
        });
        let is_damaged = matches!(read, Some(None));
        let contents = read.flatten().unwrap_or_else(|| Contents {
            version: VERSION,
            saved_unix_ms: unix_ms(),
            ..Contents::default()
        });
        ensure!(
            contents.version <= VERSION,
            "{} is from a newer agent; run that one, or delete the file and lose its unsent events",
            path.display()
        );
        let stopped_for_ms = u64::try_from(unix_ms().saturating_sub(contents.saved_unix_ms));
        let mut spool = Self {
            opened: Instant::now(),
            opened_at_ms: contents.saved_at_ms.saturating_add(stopped_for_ms.unwrap_or(0)),
            events_in_file: contents.entries.len(),
            state_dir,
            contents: Contents { version: VERSION, ..contents },
            is_saved: true,
            saving_fails: false,
            unlogged: Vec::new(),
        };
        if is_damaged {
            tracing::warn!("{} is damaged; asking the aggregator for its state", path.display());
            spool.push(SpooledEvent { gap: Some(Gap::default()), ..SpooledEvent::default() });
        }
        Ok(spool)
    }

    /// The encoded `Memory`. It is None until an agent with no spool has got it from the
    /// aggregator.
    pub fn memory(&self) -> Option<&[u8]> {
        self.contents.memory.as_deref()
    }

    pub fn set_memory(&mut self, memory: Vec<u8>) {
        self.is_saved &= self.memory() == Some(&memory);
        self.contents.memory = Some(memory);
    }

    pub fn acknowledgements(&self) -> &[Acknowledgement] {
        &self.contents.acknowledgements
    }

    pub fn set_acknowledgements(&mut self, all: Vec<Acknowledgement>) {
        self.is_saved &= self.contents.acknowledgements == all;
        self.contents.acknowledgements = all;
    }

    pub fn group_files(&self) -> &GroupFiles {
        &self.contents.group_files
    }

    pub fn set_group_files(&mut self, files: GroupFiles) {
        self.is_saved &= self.contents.group_files == files;
        self.contents.group_files = files;
    }

    /// Resumes from the last snapshot that the aggregator has.
    pub fn resume_from(&mut self, last: Snapshot) {
        self.contents.grades = last.checks.iter().map(grades::grade_of).collect();
        self.set_memory(last.memory);
    }

    /// Spools each grade change. Returns whether there was one, or a check came or went.
    pub fn record(&mut self, checks: &[Check]) -> bool {
        let count_changed = self.contents.grades.len() != checks.len();
        let changes = grades::update(&mut self.contents.grades, checks);
        let is_news = count_changed || !changes.is_empty();
        for change in changes {
            self.unlogged.push(grades::describe(&change));
            self.push(SpooledEvent { change: Some(change), ..SpooledEvent::default() });
        }
        is_news
    }

    pub fn len(&self) -> usize {
        self.contents.entries.len()
    }

    /// As many of the oldest events as fit in a message.
    pub fn oldest(&self) -> Vec<SpooledEvent> {
        let now_ms = self.now_ms();
        let aged = |entry: &Entry| SpooledEvent {
            age_ms: now_ms.saturating_sub(entry.at_ms),
            ..entry.event.clone()
        };
        self.contents.entries.iter().take(MAX_EVENTS_PER_MESSAGE).map(aged).collect()
    }

    pub fn confirm_through(&mut self, id: u64) {
        let entries = &mut self.contents.entries;
        if let Some(last) = entries.iter().position(|entry| entry.event.id == id) {
            entries.drain(..=last);
            entries.shrink_to_fit();
            self.is_saved = false;
            // The aggregator now knows more than the file, which could not be written. With no
            // file, the next start asks the aggregator, and neither repeats nor misses a change.
            if self.saving_fails && self.events_in_file <= last {
                let _ = std::fs::remove_file(self.state_dir.path_of(FILE));
            }
            self.events_in_file = self.events_in_file.saturating_sub(last + 1);
        }
    }

    /// On a full disk the agent goes on from memory, and tries again at the next call.
    pub fn save(&mut self) {
        if self.is_saved {
            return;
        }
        self.contents.saved_unix_ms = unix_ms();
        self.contents.saved_at_ms = self.now_ms();
        let saved = self.state_dir.replace(FILE, &self.contents.encode_to_vec());
        std::mem::take(&mut self.unlogged).iter().for_each(|change| tracing::info!("{change}"));
        match (&saved, self.saving_fails) {
            (Err(error), false) => tracing::warn!("events wait in memory only: {error:#}"),
            (Ok(()), true) => tracing::info!("the spool is on disk again"),
            _ => {}
        }
        if saved.is_ok() {
            self.events_in_file = self.len();
        }
        (self.is_saved, self.saving_fails) = (saved.is_ok(), saved.is_err());
    }

    fn push(&mut self, event: SpooledEvent) {
        // The id is random, since a counter could repeat itself after a save that failed.
        let event = SpooledEvent { id: fastrand::u64(..), ..event };
        self.contents.entries.push(Entry { event, at_ms: self.now_ms() });
        self.is_saved = false;
        while self.len() > MAX_EVENTS {
            self.widen_gap();
        }
    }

    /// The first message's worth may already be stored, so the gap opens just after it. That
    /// keeps its count exact, and keeps both how the trouble began and how it ended.
    fn widen_gap(&mut self) {
        let entries = &mut self.contents.entries;
        let next = entries.remove(MAX_EVENTS_PER_MESSAGE + 1).event;
        let event = &mut entries[MAX_EVENTS_PER_MESSAGE].event;
        let count = |event: &SpooledEvent| event.gap.map_or(1, |gap| gap.dropped);
        event.gap = Some(Gap { dropped: count(event) + count(&next) });
        event.change = None;
    }

    fn now_ms(&self) -> u64 {
        self.opened_at_ms.saturating_add(self.opened.elapsed().as_millis() as u64)
    }
}

fn unix_ms() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64)
}

#[cfg(test)]
mod tests {
    use nodewell_proto::Grade;
    use tempfile::TempDir;

    use super::*;

    fn open(dir: &TempDir) -> anyhow::Result<Spool> {
        Spool::open(StateDir::claim(dir.path().into())?)
    }

    /// Makes one event, whose summary is the number.
    fn flip(spool: &mut Spool, number: usize) {
        let grade = [Grade::Fail, Grade::Pass][number % 2].into();
        let summary = number.to_string();
        spool.record(&[Check { id: "net.link".into(), grade, summary, ..Check::default() }]);
    }

    fn drain(spool: &mut Spool) -> Vec<String> {
        let mut told = Vec::new();
        while let batch @ [.., last] = spool.oldest().as_slice() {
            told.extend(batch.iter().map(|event| match &event.change {
                Some(change) => change.check.as_ref().unwrap().summary.clone(),
                None => format!("gap of {}", event.gap.unwrap().dropped),
            }));
            spool.confirm_through(last.id);
        }
        told
    }

    #[test]
    fn a_restart_keeps_events_and_repeats_none() {
        let dir = TempDir::new().unwrap();
        let mut spool = open(&dir).unwrap();
        (0..3).for_each(|number| flip(&mut spool, number));
        spool.confirm_through(spool.oldest()[0].id);
        spool.save();
        drop(spool);

        let mut spool = open(&dir).unwrap();
        (2..4).for_each(|number| flip(&mut spool, number));
        assert_eq!(drain(&mut spool), ["1", "2", "3"]);
    }

    #[test]
    fn an_overflow_leaves_a_gap_that_counts_what_it_dropped() {
        let dir = TempDir::new().unwrap();
        let mut spool = open(&dir).unwrap();
        (0..2_500).for_each(|number| flip(&mut spool, number));
        let numbers = |range: std::ops::Range<usize>| range.map(|number| number.to_string());
        let expected: Vec<_> =
            numbers(0..100).chain(["gap of 501".into()]).chain(numbers(601..2_500)).collect();
        assert_eq!(drain(&mut spool), expected);
    }

    #[test]
    fn a_clock_set_back_while_stopped_leaves_ages_as_they_were() {
        let dir = TempDir::new().unwrap();
        let contents = Contents {
            version: VERSION,
            entries: vec![Entry { event: SpooledEvent::default(), at_ms: 0 }],
            saved_at_ms: 3_600_000,
            saved_unix_ms: unix_ms() + 86_400_000,
            ..Contents::default()
        };
        std::fs::write(dir.path().join(FILE), contents.encode_to_vec()).unwrap();
        assert_eq!(open(&dir).unwrap().oldest()[0].age_ms / 3_600_000, 1);
    }

    #[test]
    fn a_damaged_file_becomes_a_gap_and_a_newer_one_is_refused() {
        let dir = TempDir::new().unwrap();
        std::fs::write(dir.path().join(FILE), [0xff; 9]).unwrap();
        assert_eq!(drain(&mut open(&dir).unwrap()), ["gap of 0"]);

        let newer = Contents { version: VERSION + 1, ..Contents::default() };
        std::fs::write(dir.path().join(FILE), newer.encode_to_vec()).unwrap();
        assert!(open(&dir).err().unwrap().to_string().contains("newer agent"));
    }
}
