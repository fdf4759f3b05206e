//! All that the collectors read, kept so that it can serve as a root elsewhere.

mod anonymize;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use nodewell_proto::Facts;

use crate::root::{Entry, Recorder};
use crate::{Collector, KernelLogReader, Root};

pub struct Snapshot {
    /// By absolute path. No path leads through a link.
    pub entries: BTreeMap<String, Entry>,
    pub taken_at: SystemTime,
    pub facts: Facts,
}

impl Snapshot {
    pub fn take(root: Root, log: KernelLogReader) -> Self {
        let recorder = Arc::new(Recorder::default());
        let taken_at = root.now();
        let root = root.recording(Arc::clone(&recorder));
        let facts = Collector::with_log(root, Duration::ZERO, Some(log)).collect();
        Self { entries: recorder.finish(taken_at), taken_at, facts }
    }

    /// Substitutes made-up names for the host's name and of every serial number.
    pub fn anonymize(&mut self) {
        anonymize::anonymize(&mut self.entries, &self.facts);
    }
}
