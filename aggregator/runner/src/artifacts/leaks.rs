//! Finds the secrets that an artifact holds.

use std::io::{self, Read};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use crate::mask;

/// A shorter value turns up in files by chance.
const MIN_BYTES: usize = 12;

pub struct LeakFinder {
    automaton: AhoCorasick,
    /// The secret's name for each pattern.
    names: Vec<String>,
}

impl LeakFinder {
    /// Takes the secrets' names and values. The finder looks for each whole value, and for the
    /// passwords and keys in it.
    pub fn new<'a>(secrets: impl Iterator<Item = (&'a str, &'a str)>) -> io::Result<Self> {
        let (mut patterns, mut names) = (Vec::new(), Vec::new());
        for (name, value) in secrets {
            let texts = mask::keys_in(value).chain([value.trim().to_owned()]);
            for text in texts.filter(|text| text.len() >= MIN_BYTES) {
                let json = serde_json::Value::from(text.as_str()).to_string();
                patterns.extend([json[1..json.len() - 1].to_owned(), text]);
                names.resize(patterns.len(), name.to_owned());
            }
        }
        // A DFA would take hundreds of bytes for each byte of a value.
        let kind = Some(AhoCorasickKind::ContiguousNFA);
        let automaton =
            AhoCorasick::builder().kind(kind).build(patterns).map_err(io::Error::other)?;
        Ok(Self { automaton, names })
    }

    /// The name of the first secret in `content`.
    pub fn find(&self, content: impl Read) -> io::Result<Option<&str>> {
        if self.names.is_empty() {
            return Ok(None);
        }
        let found = self.automaton.stream_find_iter(content).next().transpose()?;
        Ok(found.map(|found| self.names[found.pattern().as_usize()].as_str()))
    }
}
