//! An attempt's log: the steps' bytes as they come, and the runner's own lines between them.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytesize::ByteSize;

use crate::secrets::{Mask, Masker};

pub struct Log(Mutex<Writer>);

struct Writer {
    out: Box<dyn Write + Send>,
    limit: ByteSize,
    output_bytes: u64,
    is_mid_line: bool,
    masker: Option<Masker>,
}

impl Log {
    /// Steps' output past `limit` is dropped. The runner's own lines never are.
    pub fn new(out: impl Write + Send + 'static, limit: ByteSize) -> Self {
        let out = Box::new(out);
        Self(Mutex::new(Writer { out, limit, output_bytes: 0, is_mid_line: false, masker: None }))
    }

    /// A line of the runner's own. If it cannot be written, the next output reports that.
    pub fn note(&self, text: impl Display) {
        let mut writer = self.writer();
        let _ = writer.flush_masker().and_then(|()| writer.note(text));
    }

    pub(crate) fn output(&self, bytes: &[u8]) -> io::Result<()> {
        let mut writer = self.writer();
        let Some(masker) = &mut writer.masker else { return writer.output(bytes) };
        // Masked before it is cut at the limit, so that the cut leaves no part of a value.
        let mut masked = Vec::with_capacity(bytes.len());
        masker.push(bytes, &mut masked);
        writer.output(&masked)
    }

    /// From now on, in output and in notes.
    pub(crate) fn hide(&self, mask: Mask) {
        self.writer().masker = Some(Masker::new(Arc::new(mask)));
    }

    /// The text as the log would show it.
    pub(crate) fn masked(&self, text: impl Display) -> String {
        self.writer().masked(text)
    }

    fn writer(&self) -> MutexGuard<'_, Writer> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Writer {
    fn output(&mut self, bytes: &[u8]) -> io::Result<()> {
        let limit = self.limit;
        let Some(room) = limit.as_u64().checked_sub(self.output_bytes) else { return Ok(()) };
        let kept = &bytes[..bytes.len().min(room.try_into().unwrap_or(usize::MAX))];
        self.output_bytes += bytes.len() as u64;
        self.write(kept)?;
        if kept.len() < bytes.len() {
            self.note(format_args!("the log reached its limit of {limit}; output is dropped"))?;
        }
        Ok(())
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
    fn output_is_cut_once_at_the_limit_and_notes_go_on() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let log = Log::new(file.reopen().unwrap(), ByteSize(4));
        for chunk in ["ab", "cd", "ef", "gh"] {
            log.output(chunk.as_bytes()).unwrap();
        }
        log.note("step\n==> forged");
        assert_eq!(
            std::fs::read_to_string(file.path()).unwrap(),
            "abcd\n==> the log reached its limit of 4 B; output is dropped\n==> step ==> forged\n"
        );
    }

    #[test]
    fn a_value_shows_neither_in_a_note_nor_at_the_cut() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let log = Log::new(file.reopen().unwrap(), ByteSize(8));
        log.hide(Mask::new(["hunter22"].into_iter()).unwrap().unwrap());
        log.output(b"hu").unwrap();
        log.note("no file hunter22");
        log.output(b" is hunter22.").unwrap();
        let text = std::fs::read_to_string(file.path()).unwrap();
        assert!(text.starts_with("hu\n==> no file ***\n is **\n==> the log reached"), "{text}");
    }
}
