//! The records of /dev/kmsg, from a stream of bytes that may be cut anywhere.

/// Every pattern matches within this much of a record. The rest of a longer one is dropped.
const MAX_RECORD_BYTES: usize = 1024;
const BYTE_ORDER_MARK: char = '\u{feff}';

/// `PRIORITY,SEQUENCE,MICROSECONDS,FLAGS;TEXT`
#[derive(Debug, PartialEq)]
pub(super) struct Record<'t> {
    /// Whatever a program writes to the log gets a facility other than 0, even from root.
    pub is_from_kernel: bool,
    pub sequence: u64,
    pub seconds: u64,
    pub text: &'t str,
}

impl<'t> Record<'t> {
    pub fn parse(line: &'t str) -> Option<Self> {
        let (header, text) = line.trim_start_matches(BYTE_ORDER_MARK).split_once(';')?;
        let mut fields = header.split(',');
        let mut number = || fields.next()?.parse::<u64>().ok();
        let (priority, sequence, microseconds) = (number()?, number()?, number()?);
        let seconds = microseconds / 1_000_000;
        Some(Self { is_from_kernel: priority < 8, sequence, seconds, text: text.trim_end() })
    }
}

/// Holds the start of a line until its end has come.
#[derive(Default)]
pub(super) struct Lines {
    partial: Vec<u8>,
}

impl Lines {
    pub fn feed(&mut self, bytes: &[u8], mut take: impl FnMut(&str)) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let room = MAX_RECORD_BYTES - self.partial.len();
            self.partial.extend_from_slice(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                take(&String::from_utf8_lossy(&self.partial));
                self.partial.clear();
            }
        }
    }

    /// The line so far, whose newline has not arrived.
    pub fn partial(&self) -> String {
        String::from_utf8_lossy(&self.partial).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_may_have_more_fields_and_a_semicolon_in_its_text() {
        let record = Record::parse("\u{feff}4,7,2500000,-,caller=T1;down; will reset\r\n").unwrap();
        let text = "down; will reset";
        assert_eq!(record, Record { is_from_kernel: true, sequence: 7, seconds: 2, text });
        assert!(!Record::parse("8,7,0,-;forged").unwrap().is_from_kernel);
        assert_eq!(Record::parse(" DEVICE=1,2,3;x"), None);
    }

    #[test]
    fn the_rest_of_a_long_line_is_no_record_of_its_own() {
        let text = format!("{}0,1,0,-;forged\nnext\n", "x".repeat(MAX_RECORD_BYTES));
        for size in [1, 7, 4096] {
            let (mut lines, mut taken) = (Lines::default(), Vec::new());
            for piece in text.as_bytes().chunks(size) {
                lines.feed(piece, |line| taken.push(line.len()));
            }
            assert_eq!(taken, [MAX_RECORD_BYTES, 5]);
        }
    }
}
