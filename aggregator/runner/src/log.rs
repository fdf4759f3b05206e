//! An attempt's log: the steps' bytes as they come, and the runner's own lines between them.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use bytesize::ByteSize;

pub struct Log(Mutex<Writer>);

struct Writer {
    out: Box<dyn Write + Send>,
    limit: ByteSize,
    output_bytes: u64,
    is_mid_line: bool,
}

impl Log {
    /// Steps' output past `limit` is dropped. The runner's own lines never are.
    pub fn new(out: impl Write + Send + 'static, limit: ByteSize) -> Self {
        Self(Mutex::new(Writer { out: Box::new(out), limit, output_bytes: 0, is_mid_line: false }))
    }

    /// A line of the runner's own. If it cannot be written, the next output reports that.
    pub fn note(&self, text: impl Display) {
        let _ = self.0.lock().unwrap_or_else(PoisonError::into_inner).note(text);
    }

    pub(crate) fn output(&self, bytes: &[u8]) -> io::Result<()> {
        let mut writer = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let limit = writer.limit;
        let Some(room) = limit.as_u64().checked_sub(writer.output_bytes) else { return Ok(()) };
        let kept = &bytes[..bytes.len().min(room.try_into().unwrap_or(usize::MAX))];
        writer.output_bytes += bytes.len() as u64;
        writer.write(kept)?;
        if kept.len() < bytes.len() {
            writer.note(format_args!("the log reached its limit of {limit}; output is dropped"))?;
        }
        Ok(())
    }
}

impl Writer {
    fn note(&mut self, text: impl Display) -> io::Result<()> {
        let text = text.to_string().replace(char::is_control, " ");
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
}
