//! Reads text as people save it: UTF-8, or UTF-16 with a byte order mark, with any line ends.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub const MAX_BYTES: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("{} is larger than the limit of {} KiB", path.display(), MAX_BYTES / 1024)]
    TooLarge { path: PathBuf },
    /// The message never quotes the line, which may hold a credential.
    #[error("{}, line {line}: {message}", path.display())]
    Invalid { path: PathBuf, line: usize, message: String },
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("this is not UTF-8; save the file as UTF-8")]
pub struct NotText {
    /// The line of the first bad byte, counted from 1.
    pub line: usize,
}

impl Error {
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Read { source, .. } if source.kind() == io::ErrorKind::NotFound)
    }
}

pub fn read(path: &Path) -> Result<String, Error> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|source| Error::Read { path: path.to_owned(), source })?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::TooLarge { path: path.to_owned() });
    }
    decode(&bytes).map_err(|error| Error::Invalid {
        path: path.to_owned(),
        line: error.line,
        message: error.to_string(),
    })
}

/// The text has no byte order mark, and its lines end in `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    Ok(decode_verbatim(bytes)?.replace("\r\n", "\n").replace('\r', "\n"))
}

/// As [`decode`], but line ends stay as they are.
pub fn decode_verbatim(bytes: &[u8]) -> Result<String, NotText> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (text, _, true) => {
            let offset = text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
            Err(NotText { line: line_at(&text, offset) })
        }
    }
}

pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_saving_gives_the_same_text() {
        let text = "\u{feff}é\r\n𝄞\rc\n";
        let utf16 = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
        for bytes in [text.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] as [Vec<u8>; 3]
        {
            assert_eq!(decode(&bytes).unwrap(), "é\n𝄞\nc\n");
        }
        assert_eq!(decode(b"a\ncaf\xe9\n"), Err(NotText { line: 2 }));
    }
}
