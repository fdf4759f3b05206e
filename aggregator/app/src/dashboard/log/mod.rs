//! A part of a run's log as numbered lines, a chunk at a time.

mod ansi;

use std::fmt::{self, Write};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::str::FromStr;

use jiff::Timestamp;
use nodewell_ci::LogTimes;
use serde::Serialize;

use self::ansi::Pen;
use super::widgets::number;

/// The most that one chunk reads. A longer line is split.
const CHUNK_BYTES: u64 = 256 << 10;
const TAIL_BYTES: u64 = 8 << 10;
const CHUNK_LINES: usize = 10_000;
/// A browser lays out only the blocks that are in view.
const BLOCK_LINES: usize = 500;
/// The page shows only the end of a section that is over either limit.
const MAX_LINES: u64 = 200_000;
const MAX_BYTES: u64 = 32 << 20;

/// Where the next chunk starts. To the page's script it is opaque.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    /// The offset in bytes from the section's start.
    offset: u64,
    lines_before: u64,
    pen: Pen,
}

#[derive(Default, Serialize)]
pub struct Chunk {
    /// Whole lines, as HTML.
    pub lines: String,
    /// A last line that is still being written. The next chunk has it again.
    unfinished: String,
    pub cursor: String,
    /// Whether another chunk is ready.
    has_more: bool,
    /// Whether the section has ended, and all of it was sent.
    pub is_done: bool,
}

/// A section's bytes in the log.
#[derive(Clone)]
pub struct Extent {
    pub bytes: Range<u64>,
    pub may_grow: bool,
}

/// `section` goes into each line's id. A line whose time is in `times` shows it.
pub fn read(
    log: Option<&File>,
    extent: &Extent,
    section: usize,
    mut cursor: Cursor,
    times: &LogTimes,
) -> io::Result<Chunk> {
    let mut chunk = Chunk::default();
    if let Some(log) = log {
        if cursor.offset == 0 {
            cursor = first_shown(log, &extent.bytes)?;
            if cursor.offset > 0 {
                let skipped = number(cursor.lines_before as usize);
                chunk.lines = format!(
                    "<p class=note>The first {skipped} lines are only in the download.</p>"
                );
            }
        }
        let start = extent.bytes.start.saturating_add(cursor.offset).min(extent.bytes.end);
        let bytes = read_from(log, start..extent.bytes.end)?;
        let is_last = start + bytes.len() as u64 == extent.bytes.end;
        let mut lines: Vec<_> = bytes.split_inclusive(is_line_end).take(CHUNK_LINES + 1).collect();
        chunk.has_more = !is_last || lines.len() > CHUNK_LINES;
        lines.truncate(CHUNK_LINES);
        let may_go_on = if is_last { extent.may_grow } else { lines.len() > 1 };
        let unfinished = lines.pop_if(|line| may_go_on && !line.ends_with(b"\n"));
        let time =
            |cursor: &Cursor| times.of_byte(extent.bytes.start.saturating_add(cursor.offset));
        for block in lines.chunks(BLOCK_LINES) {
            chunk.lines += if block.len() == BLOCK_LINES { "<div class=block>" } else { "<div>" };
            block
                .iter()
                .for_each(|line| cursor.write(line, section, time(&cursor), &mut chunk.lines));
            chunk.lines += "</div>";
        }
        if let Some(line) = unfinished.filter(|_| is_last) {
            cursor.clone().write(line, section, time(&cursor), &mut chunk.unfinished);
        }
    }
    chunk.is_done = !chunk.has_more && !extent.may_grow;
    Ok(Chunk { cursor: cursor.to_string(), ..chunk })
}

/// The last lines of a step, without its heading, as HTML.
pub fn tail(log: Option<&File>, bytes: Range<u64>, count: usize) -> io::Result<String> {
    let (Some(log), mut html) = (log, String::new()) else { return Ok(String::new()) };
    if bytes.end > log.metadata()?.len() {
        return Ok(html);
    }
    let start = bytes.start.max(bytes.end.saturating_sub(TAIL_BYTES));
    let text = read_from(log, start..bytes.end)?;
    let lines = text.trim_ascii_end().split_inclusive(is_line_end);
    let lines: Vec<_> = lines.skip(usize::from(start == bytes.start)).collect();
    let mut pen = Pen::default();
    for line in &lines[lines.len().saturating_sub(count)..] {
        html += "<p><span>";
        pen.write_line(line, &mut html);
        html += "</span></p>";
    }
    Ok(html)
}

fn is_line_end(byte: &u8) -> bool {
    *byte == b'\n'
}

/// Reads at most one chunk from the start of the range.
fn read_from(log: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start).min(CHUNK_BYTES) as usize];
    log.read_exact_at(&mut bytes, range.start)?;
    Ok(bytes)
}

/// The section's start, or a later line if there is more than a page can hold.
fn first_shown(log: &File, section: &Range<u64>) -> io::Result<Cursor> {
    let (length, mut starts) = (section.end - section.start, vec![Cursor::default()]);
    let (mut offset, mut lines) = (0, 0);
    while offset < length {
        let bytes = read_from(log, section.start + offset..section.end)?;
        for end in memchr::memchr_iter(b'\n', &bytes) {
            lines += 1;
            if lines % BLOCK_LINES as u64 == 0 {
                starts.push(Cursor {
                    offset: offset + end as u64 + 1,
                    lines_before: lines,
                    ..starts[0]
                });
            }
        }
        offset += bytes.len() as u64;
    }
    let fits = |start: &Cursor| {
        lines - start.lines_before <= MAX_LINES && length - start.offset <= MAX_BYTES
    };
    let mid_line =
        || Cursor { offset: length - MAX_BYTES, lines_before: lines, ..Cursor::default() };
    Ok(starts.into_iter().find(fits).unwrap_or_else(mid_line))
}

impl Cursor {
    fn write(&mut self, line: &[u8], section: usize, time: Option<Timestamp>, html: &mut String) {
        self.offset += line.len() as u64;
        self.lines_before = self.lines_before.saturating_add(1);
        let number = self.lines_before;
        let class = if line.starts_with(b"==> ") { " class=own" } else { "" };
        let _ = write!(
            html,
            "<p id=L{section}-{number}{class}><a href=#L{section}-{number} tabindex=-1>{number}</a>"
        );
        if let Some(time) = time {
            let _ = write!(html, "<time>{}</time>", time.strftime("%T"));
        }
        html.push_str("<span>");
        self.pen.write_line(line, html);
        html.push_str("</span></p>");
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}.{}", self.offset, self.lines_before, self.pen.packed())
    }
}

impl FromStr for Cursor {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let numbers: Result<Vec<u64>, _> = text.split('.').map(str::parse).collect();
        let Ok(&[offset, lines_before, pen]) = numbers.as_deref() else { return Err(()) };
        Ok(Self { offset, lines_before, pen: Pen::unpacked(pen as u32) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every chunk of a log that starts with another section's line.
    fn chunks(text: &str, may_grow: bool) -> Vec<Chunk> {
        let log = tempfile::tempfile().unwrap();
        log.write_all_at(format!("other\n{text}").as_bytes(), 0).unwrap();
        let extent = Extent { bytes: 6..6 + text.len() as u64, may_grow };
        let from = |cursor| read(Some(&log), &extent, 1, cursor, &LogTimes::default()).unwrap();
        let next = |last: &Chunk| last.has_more.then(|| from(last.cursor.parse().unwrap()));
        std::iter::successors(Some(from(Cursor::default())), next).collect()
    }

    #[test]
    fn an_unfinished_line_is_sent_again_until_it_ends() {
        let [growing] = &chunks("a\nb", true)[..] else { panic!() };
        assert!(growing.unfinished.contains("id=L1-2") && !growing.lines.contains("L1-2"));
        assert_eq!((&*growing.cursor, growing.is_done), ("2.1.0", false));
        let [ended] = &chunks("a\nb", false)[..] else { panic!() };
        assert!(
            ended.lines.contains("<span>b</span>")
                && !ended.lines.contains("other")
                && ended.is_done
        );
    }

    #[test]
    fn a_very_long_line_loses_nothing() {
        let all = chunks(&format!("a\n{}\nz\n", "x".repeat(600_000)), false);
        let html: String = all.iter().map(|chunk| &*chunk.lines).collect();
        assert_eq!(html.matches("xx").count(), 300_000);
        assert!(html.contains("<span>z</span>"));
    }

    #[test]
    fn of_too_many_lines_the_last_are_shown_with_their_own_numbers() {
        let all = chunks(&"\n".repeat(201_000), false);
        assert!(all[0].lines.starts_with("<p class=note>The first 1,000 lines"));
        assert!(all[0].lines.contains("id=L1-1001>") && all[19].lines.contains("id=L1-201000>"));
    }
}
