//! Records when each part of a log was written. The times go in a separate file, so that the log
//! stays unchanged.
//!
//! The file has one mark for each second with output: the log's length before that output, and the
//! Unix time. Each is a little-endian integer of 8 bytes.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use jiff::Timestamp;

const MARK_BYTES: u64 = 16;

pub(crate) struct TimedLog {
    log: File,
    /// A log is still written if its times cannot be.
    marks: Option<File>,
    last: i64,
}

#[derive(Default)]
pub struct LogTimes(Vec<(u64, i64)>);

impl TimedLog {
    pub fn new(log: File, times: &Path) -> Self {
        let open = || {
            let marks = File::options().create(true).append(true).open(times)?;
            // A full disk may have left half a mark.
            marks.set_len(marks.metadata()?.len() / MARK_BYTES * MARK_BYTES)?;
            io::Result::Ok(marks)
        };
        Self { log, marks: open().ok(), last: 0 }
    }
}

impl Write for TimedLog {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let now = Timestamp::now().as_second();
        if std::mem::replace(&mut self.last, now) != now {
            let mark = [self.log.metadata()?.len().to_le_bytes(), now.to_le_bytes()];
            self.marks.take_if(|marks| marks.write_all(mark.as_flattened()).is_err());
        }
        self.log.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.log.flush()
    }
}

impl LogTimes {
    /// A log that the first release wrote has no times.
    pub(crate) fn read(path: &Path) -> Self {
        let bytes = std::fs::read(path).unwrap_or_default();
        let marks = bytes.as_chunks().0.as_chunks().0.iter();
        Self(marks.map(|[at, time]| (u64::from_le_bytes(*at), i64::from_le_bytes(*time))).collect())
    }

    pub fn of_byte(&self, offset: u64) -> Option<Timestamp> {
        let (_, second) = self.0[..self.0.partition_point(|(at, _)| *at <= offset)].last()?;
        Timestamp::from_second(*second).ok()
    }
}
