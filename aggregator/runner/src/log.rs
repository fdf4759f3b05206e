//! An attempt's log: the steps' bytes as they come, and the runner's own lines between them.

use std::collections::VecDeque;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytesize::ByteSize;

use crate::mask::{Mask, Masker};

const MAX_TAIL_BYTES: u64 = 1 << 20;

pub struct Log(Mutex<Writer>);

struct Writer {
    out: Box<dyn Write + Send>,
    limit: ByteSize,
    /// How much more output is written as it comes. `None` once the limit was hit.
    room: Option<usize>,
    /// The latest output past the limit, which waits for the end of the steps or of `stop`.
    tail: VecDeque<u8>,
    max_tail: usize,
    dropped_bytes: u64,
    is_mid_line: bool,
    masker: Option<Masker>,
}

impl Log {
    /// If the output exceeds `limit`, the log keeps its start and its end. The runner's own lines
    /// are always kept.
    pub fn new(out: impl Write + Send + 'static, limit: ByteSize) -> Self {
        let max_tail = (limit.as_u64() / 8).min(MAX_TAIL_BYTES);
        Self(Mutex::new(Writer {
            out: Box::new(out),
            limit,
            room: Some((limit.as_u64() - 2 * max_tail) as usize),
            tail: VecDeque::new(),
            max_tail: max_tail as usize,
            dropped_bytes: 0,
            is_mid_line: false,
            masker: None,
        }))
    }

    /// A line of the runner's own. If it cannot be written, the next output reports that.
    pub fn note(&self, text: impl Display) {
        let mut writer = self.writer();
        let _ = writer.flush_masker().and_then(|()| writer.note(text));
    }

    pub(crate) fn output(&self, bytes: &[u8]) -> io::Result<()> {
        let mut writer = self.writer();
        let Some(masker) = &mut writer.masker else { return writer.output(bytes) };
        // Output is masked before it is cut at the limit, so that the cut leaves no part of a
        // value.
        let mut masked = Vec::with_capacity(bytes.len());
        masker.push(bytes, &mut masked);
        writer.output(&masked)
    }

    /// Writes the end of the output that was held back. The limit has room for two such ends.
    pub(crate) fn write_tail(&self) {
        let mut writer = self.writer();
        let _ = writer.flush_masker().and_then(|()| writer.write_tail());
    }

    /// Masks these values in all later output and notes.
    pub(crate) fn hide(&self, mask: Mask) {
        self.writer().masker = Some(Masker::new(Arc::new(mask)));
    }

    /// The text as the log would show it.
    pub fn masked(&self, text: impl Display) -> String {
        self.writer().masked(text)
    }

    fn writer(&self) -> MutexGuard<'_, Writer> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Writer {
    fn output(&mut self, bytes: &[u8]) -> io::Result<()> {
        let (now, later) = bytes.split_at(bytes.len().min(self.room.unwrap_or(0)));
        self.room = self.room.map(|room| room - now.len());
        self.write(now)?;
        if !later.is_empty() && self.room.take().is_some() {
            let limit = self.limit;
            self.note(format_args!("the log reached its limit of {limit}; only its end follows"))?;
        }
        self.tail.extend(later);
        let excess = self.tail.len().saturating_sub(self.max_tail);
        self.tail.drain(..excess);
        self.dropped_bytes += excess as u64;
        Ok(())
    }

    fn write_tail(&mut self) -> io::Result<()> {
        if let dropped @ 1.. = std::mem::take(&mut self.dropped_bytes) {
            self.note(format_args!("{} of output is left out here", ByteSize(dropped)))?;
        }
        let tail = Vec::from(std::mem::take(&mut self.tail));
        self.write(&tail)
    }

    fn flush_masker(&mut self) -> io::Result<()> {
        let mut held = Vec::new();
        if let Some(masker) = &mut self.masker {
            masker.flush(&mut held);
        }
        self.output(&held)
    }

    fn masked(&self, text: impl Display) -> String {
        let text = text.to_string();
        self.masker.as_ref().map(|masker| masker.apply_to(&text)).unwrap_or(text)
    }

    fn note(&mut self, text: impl Display) -> io::Result<()> {
        let text = self.masked(text).replace(char::is_control, " ");
        let line_break = if self.is_mid_line { "\n" } else { "" };
        self.write(format!("{line_break}==> {text}\n").as_bytes())
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let Some(&last) = bytes.last() {
            self.is_mid_line = last != b'\n';
        }
        self.out.write_all(bytes)?;
        self.out.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_past_the_limit_keeps_its_start_and_its_end_and_notes_go_on() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let log = Log::new(file.reopen().unwrap(), ByteSize(16));
        for chunk in ["abcdefghij", "kl", "mnop", "qrs"] {
            log.output(chunk.as_bytes()).unwrap();
        }
        log.note("step\n==> forged");
        log.write_tail();
        assert_eq!(
            std::fs::read_to_string(file.path()).unwrap(),
            "abcdefghijkl\n==> the log reached its limit of 16 B; only its end follows\n\
             ==> step ==> forged\n==> 5 B of output is left out here\nrs"
        );
    }

    #[test]
    fn a_value_shows_neither_in_a_note_nor_at_the_cut() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let log = Log::new(file.reopen().unwrap(), ByteSize(10));
        log.hide(Mask::new(["hunter22"].into_iter()).unwrap().unwrap());
        log.output(b"hu").unwrap();
        log.note("no file hunter22");
        log.output(b" is hunter22.").unwrap();
        let text = std::fs::read_to_string(file.path()).unwrap();
        assert!(text.starts_with("hu\n==> no file ***\n is **\n==> the log reached"), "{text}");
    }
}
