//! A run's log on stdout. A terminal gets its text and colours, and no other control sequence.

use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle_parse::{Params, Parser, Perform};

use crate::text::is_printable;

/// A pipe or a file gets the bytes unchanged.
pub fn log_writer() -> Box<dyn Write + Send> {
    let out = io::stdout();
    if !out.is_terminal() {
        return Box::new(out);
    }
    let has_colour = AutoStream::choice(&out) != ColorChoice::Never;
    Box::new(Filter::new(out, has_colour))
}

struct Filter<W: Write> {
    out: W,
    parser: Parser,
    kept: Kept,
}

struct Kept {
    text: String,
    has_colour: bool,
}

impl<W: Write> Filter<W> {
    fn new(out: W, has_colour: bool) -> Self {
        Self { out, parser: Parser::default(), kept: Kept { text: String::new(), has_colour } }
    }
}

impl<W: Write> Write for Filter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for &byte in bytes {
            // An escape that is left open would swallow the rest of the log.
            if byte == b'\n' {
                self.parser = Parser::default();
            }
            self.parser.advance(&mut self.kept, byte);
        }
        self.out.write_all(std::mem::take(&mut self.kept.text).as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl<W: Write> Drop for Filter<W> {
    fn drop(&mut self) {
        if self.kept.has_colour {
            let _ = write!(self.out, "{}", anstyle::Reset).and_then(|()| self.out.flush());
        }
    }
}

impl Perform for Kept {
    fn print(&mut self, c: char) {
        self.text.extend(is_printable(c).then_some(c));
    }

    fn execute(&mut self, byte: u8) {
        self.text.extend(matches!(byte, b'\t' | b'\n' | b'\r').then_some(char::from(byte)));
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], ignore: bool, action: u8) {
        if self.has_colour && action == b'm' && intermediates.is_empty() && !ignore {
            let joined =
                |param: &[u16]| param.iter().map(u16::to_string).collect::<Vec<_>>().join(":");
            let _ = write!(
                self.text,
                "\x1b[{}m",
                params.iter().map(joined).collect::<Vec<_>>().join(";")
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_and_colour_reach_a_terminal() {
        let shown = |has_colour| {
            let (mut out, log) =
                (Vec::new(), "\x1b[1;31mé\x1b[2J\x07\x1b]52;c;eA==\x07\x1b]0;open\nnext");
            let mut filter = Filter::new(&mut out, has_colour);
            log.bytes().for_each(|byte| filter.write_all(&[byte]).unwrap());
            drop(filter);
            String::from_utf8(out).unwrap()
        };
        assert_eq!(shown(true), "\x1b[1;31mé\nnext\x1b[0m");
        assert_eq!(shown(false), "é\nnext");
    }
}
