//! A cache that holds its sandbox's own path, as a virtualenv or a CMake folder does.
//!
//! On the aggregator's host each sandbox has another path, since they share one filesystem. The
//! paths of one aggregator are of one length, so one can replace another even in a binary.

use std::cell::Cell;
use std::io::{self, Read};

use memchr::memmem::Finder;

const CHUNK: u64 = 64 << 10;

pub struct Relocation<'a> {
    old: Finder<'a>,
    new: &'a [u8],
    has_found: Cell<bool>,
}

impl<'a> Relocation<'a> {
    /// `None` if their lengths differ.
    pub fn new(old: &'a str, new: &'a str) -> Option<Self> {
        (old.len() == new.len() && !old.is_empty()).then(|| Self {
            old: Finder::new(old),
            new: new.as_bytes(),
            has_found: Cell::new(false),
        })
    }

    pub fn has_found(&self) -> bool {
        self.has_found.get()
    }

    pub fn apply(&self, mut bytes: &mut [u8]) {
        while let Some(at) = self.old.find(bytes) {
            self.has_found.set(true);
            let (found, rest) = bytes[at..].split_at_mut(self.new.len());
            found.copy_from_slice(self.new);
            bytes = rest;
        }
    }

    pub fn reader(&self, from: impl Read) -> impl Read {
        Reader { relocation: self, from, buffer: Vec::new(), given: 0, ready: 0 }
    }
}

struct Reader<'a, R> {
    relocation: &'a Relocation<'a>,
    from: R,
    buffer: Vec<u8>,
    given: usize,
    /// The bytes after this offset are held back, since they may be the start of a path.
    ready: usize,
}

impl<R: Read> Read for Reader<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.given == self.ready {
            self.buffer.drain(..self.given);
            let count = self.from.by_ref().take(CHUNK).read_to_end(&mut self.buffer)?;
            self.relocation.apply(&mut self.buffer);
            let held = if (count as u64) < CHUNK { 0 } else { self.relocation.new.len() - 1 };
            (self.given, self.ready) = (0, self.buffer.len() - held);
        }
        let count = (&self.buffer[self.given..self.ready]).read(into)?;
        self.given += count;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_replaced_wherever_the_chunks_end() {
        let relocation = Relocation::new("/old", "/new").unwrap();
        for before in CHUNK as usize - 9..CHUNK as usize + 2 {
            let text = |path| format!("{}{path}{path}", "x".repeat(before));
            let read = io::read_to_string(relocation.reader(text("/old").as_bytes())).unwrap();
            assert!(read == text("/new"), "{before}");
        }
    }
}
