//! Reads records from the kernel's device, a pipe or a file, and keeps their tally.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::stat::makedev;
use nix::time::{ClockId, clock_gettime};
use nodewell_proto::{KernelEventKind, KernelLog, Obstacle, Unread};

use super::classify::{Change, classify};
use super::record::{Lines, Record};
use super::tally::{self, Effect};
use crate::Root;
use crate::sources::host::{boot_id, uptime};
use crate::sources::workload;
use crate::unread::{failed, unread};

/// The device refuses a buffer that is smaller than its longest record.
const BUFFER_BYTES: usize = 8192;
/// The lock is released after this many reads, so that a flood does not starve other threads.
const MAX_READS: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Device,
    Pipe,
    File,
}

pub(super) struct Stream {
    pub file: Arc<File>,
    pub kind: Kind,
    /// Nothing more will come.
    pub has_ended: bool,
    /// The stream ended while it was being followed, so its tally is stale. A capture never sets
    /// this.
    pub has_stopped: bool,
    /// Each new event sets this, and the reader clears it.
    pub has_news: bool,
    name: String,
    root: Root,
    log: KernelLog,
    lines: Lines,
    /// The number and the time of the newest record, and when it was read.
    newest: Option<(u64, u64, Instant)>,
    /// Records up to this number have been counted, and may come again.
    counted_through: Option<u64>,
    has_other_lines: bool,
    /// The device's backlog has been read, so each further record is dated when it is read.
    is_live: bool,
    failure: Option<Unread>,
}

impl Stream {
    pub fn new(root: &Root, name: String, file: File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        let kind = match metadata.file_type() {
            kind if kind.is_file() => Kind::File,
            kind if kind.is_fifo() || kind.is_socket() => Kind::Pipe,
            kind if kind.is_char_device() && metadata.rdev() == makedev(1, 11) => Kind::Device,
            _ => return Err(io::Error::other("it is not a file or a pipe, and not /dev/kmsg")),
        };
        Ok(Self {
            file: Arc::new(file),
            kind,
            has_ended: false,
            has_stopped: false,
            has_news: false,
            name,
            root: root.unrecorded(),
            log: KernelLog { boot_id: boot_id(root), ..KernelLog::default() },
            lines: Lines::default(),
            newest: None,
            counted_through: None,
            has_other_lines: false,
            is_live: false,
            failure: None,
        })
    }

    /// Reads some of what is waiting, and tells whether that was all.
    pub fn read_some(&mut self) -> bool {
        let mut buffer = [0; BUFFER_BYTES];
        for _ in 0..MAX_READS {
            if self.has_ended || !is_readable(&self.file, PollTimeout::ZERO) {
                self.is_live = self.kind == Kind::Device;
                return true;
            }
            match (&*self.file).read(&mut buffer) {
                Ok(0) => {
                    self.take_partial_line();
                    self.has_ended = self.kind != Kind::File;
                    return true;
                }
                Ok(length) => {
                    let mut lines = std::mem::take(&mut self.lines);
                    lines.feed(&buffer[..length], |line| self.take_line(line));
                    self.lines = lines;
                }
                // The kernel has overwritten records, and goes on with the oldest that it has.
                Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
                Err(error)
                    if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) => {}
                Err(error) => {
                    (self.failure, self.has_ended) = (Some(failed(&self.name, error)), true)
                }
            }
        }
        false
    }

    /// Starts over if the file was replaced or truncated. `current` is the file that is at its
    /// path.
    pub fn follow_rotation(&mut self, current: io::Result<File>) -> io::Result<()> {
        let current = current?;
        let (was, is) = (self.file.metadata()?, current.metadata()?);
        let boot_id = boot_id(&self.root);
        if !boot_id.is_empty() && boot_id != self.log.boot_id {
            *self = Self::new(&self.root, self.name.clone(), current)?;
        } else if was.ino() != is.ino() || is.len() < (&*self.file).stream_position()? {
            self.counted_through = self.newest.map(|(sequence, ..)| sequence);
            (self.file, self.lines) = (Arc::new(current), Lines::default());
        }
        Ok(())
    }

    /// Continues an earlier reader's tally of this boot, whose records may have been overwritten
    /// since.
    pub fn resume(&mut self, earlier: KernelLog) {
        let saw_as_much = match (earlier.first_sequence, self.log.first_sequence) {
            (Some(theirs), ours) => ours.is_none_or(|ours| theirs <= ours),
            (None, _) => false,
        };
        let is_of_this_boot = !earlier.boot_id.is_empty() && earlier.boot_id == self.log.boot_id;
        if saw_as_much
            && is_of_this_boot
            && self.kind != Kind::Pipe
            && (&*self.file).rewind().is_ok()
        {
            self.counted_through = earlier.last_sequence;
            self.log = KernelLog { now_seconds: None, unread: None, stale: false, ..earlier };
            (self.lines, self.newest, self.is_live) = (Lines::default(), None, false);
        }
    }

    /// The tally, without the fields that depend on the current time.
    pub fn memory(&self) -> KernelLog {
        self.log.clone()
    }

    pub fn has_records(&self) -> bool {
        self.newest.is_some()
    }

    pub fn facts(&self) -> KernelLog {
        let problem = match self.kind {
            _ if self.has_records() => None,
            _ if self.has_other_lines => Some("holds no record in the format of /dev/kmsg"),
            Kind::Pipe => Some("has sent no record"),
            Kind::Device | Kind::File => None,
        };
        let problem =
            problem.map(|what| unread(Obstacle::Garbled, format!("{} {what}", self.name)));
        KernelLog {
            now_seconds: (!self.log.events.is_empty()).then(|| self.now()),
            stale: self.has_stopped,
            unread: self.failure.clone().or(problem),
            ..self.log.clone()
        }
    }

    fn now(&self) -> u64 {
        let of_events = self.log.events.iter().map(|it| it.last_seconds).max().unwrap_or(0);
        let (_, newest, read_at) = self.newest.unwrap_or((0, of_events, Instant::now()));
        let now = match self.kind {
            Kind::Device => seconds_awake(),
            Kind::Pipe if !self.has_ended => uptime(&self.root).unwrap_or(0),
            // A capture need not be of this boot, so its time goes on from its last record.
            Kind::Pipe => newest + read_at.elapsed().as_secs(),
            Kind::File => {
                let modified = self.file.metadata().and_then(|metadata| metadata.modified());
                newest + modified.map_or(0, |modified| self.root.age_of(modified))
            }
        };
        now.max(of_events)
    }

    /// Takes a last line that has no newline, since one may never come. If it does, the repeated
    /// line falls into the same burst.
    fn take_partial_line(&mut self) {
        self.take_line(&self.lines.partial());
    }

    fn take_line(&mut self, line: &str) {
        let Some(record) = Record::parse(line) else {
            self.has_other_lines |= !line.trim().is_empty();
            return;
        };
        if let Some((sequence, ..)) = self.newest.filter(|_| self.kind == Kind::Device) {
            self.log.lost_records += record.sequence.saturating_sub(sequence + 1);
        }
        self.newest = Some((record.sequence, record.seconds, Instant::now()));
        self.log.first_sequence.get_or_insert(record.sequence);
        if self.counted_through.is_some_and(|through| record.sequence <= through) {
            return;
        }
        self.counted_through = None;
        // The log's clock drifts from the system's, by minutes in a month.
        let seconds = if self.is_live { seconds_awake() } else { record.seconds };
        let finding = Some(record.text).filter(|_| record.is_from_kernel);
        let Some(finding) = finding.and_then(|text| classify(text, seconds)) else { return };
        let is_of_a_program = finding.change == Change::Add(KernelEventKind::GpuApplication);
        // The PID in an old record may have been reused.
        let pid =
            finding.pid.filter(|_| is_of_a_program && (self.is_live || self.kind != Kind::Device));
        let container =
            pid.and_then(|pid| workload::container_of(&self.root, pid)).unwrap_or_default();
        let effect = tally::count(&mut self.log, finding, container, seconds, record.text);
        if effect != Effect::None {
            self.log.last_sequence = Some(record.sequence);
        }
        self.has_news |= effect == Effect::News;
    }
}

/// This is also true of a pipe whose writers have all closed it.
pub(super) fn is_readable(file: &impl AsFd, timeout: PollTimeout) -> bool {
    poll(&mut [PollFd::new(file.as_fd(), PollFlags::POLLIN)], timeout).is_ok_and(|ready| ready > 0)
}

/// Like the log's clock, this one stops while the host is suspended.
fn seconds_awake() -> u64 {
    clock_gettime(ClockId::CLOCK_MONOTONIC).map_or(0, |now| Duration::from(now).as_secs())
}
