//! Reads a TOML file that a person wrote, and says where it is wrong.

use std::path::Path;

use serde::de::DeserializeOwned;

use crate::nearest;
use crate::text_file::{self, Error, line_at};

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    parse(path, &text_file::read(path)?)
}

/// `path` only names the text in errors.
pub fn parse<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, Error> {
    toml::from_str(text).map_err(|error| {
        let line = line_at(text, error.span().map_or(0, |span| span.start));
        let mut message = with_suggestion(error.message());
        if text.lines().nth(line - 1).is_some_and(has_no_break_space) {
            message.push_str("; this line has a no-break space, so type its spaces again");
        }
        Error::Invalid { path: path.to_owned(), line, message }
    })
}

/// Text that is copied from a web page has these. They look like spaces, and harm no comment.
fn has_no_break_space(line: &str) -> bool {
    line.chars().take_while(|it| *it != '#').any(|it| matches!(it, '\u{a0}' | '\u{202f}'))
}

/// Rewords serde's "unknown field `x`, expected one of `a`, `b`", which has no structured form.
fn with_suggestion(message: &str) -> String {
    let message: String = message.trim().replace(char::is_control, " ");
    let unknown = [("unknown field ", "key"), ("unknown variant ", "value")]
        .into_iter()
        .find_map(|(prefix, noun)| Some((message.strip_prefix(prefix)?, noun)));
    let Some((rest, noun)) = unknown else {
        let plain = ["u8", "u16", "u32", "u64", "usize"].into_iter().find_map(|kind| {
            Some(format!(
                "{}expected a whole number from 0 up",
                message.strip_suffix(kind)?.strip_suffix("expected ")?
            ))
        });
        return plain.unwrap_or(message).replace("missing field", "missing key");
    };
    let mut quoted = rest.split('`').skip(1).step_by(2);
    let wrong = quoted.next().unwrap_or_default();
    let choices: Vec<&str> = quoted.collect();
    match nearest(wrong, choices.iter().copied()) {
        Some(right) => format!("unknown {noun} `{wrong}`; did you mean `{right}`?"),
        None if choices.is_empty() => format!("unknown {noun} `{wrong}`"),
        None => format!("unknown {noun} `{wrong}`; use one of `{}`", choices.join("`, `")),
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[derive(Debug, Deserialize, PartialEq)]
    #[serde(deny_unknown_fields)]
    struct Disk {
        count: u32,
        kind: Kind,
    }

    #[derive(Debug, Deserialize, PartialEq)]
    #[serde(rename_all = "lowercase")]
    enum Kind {
        Nvme,
        Hdd,
    }

    fn read_bytes(bytes: &[u8]) -> Result<Disk, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let name = file.path().display().to_string();
        read(file.path()).map_err(|error| error.to_string().replace(&name, "FILE"))
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let text = "\u{feff}count = 2\r\nkind = 'nvme'\r\n";
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), &utf16] {
            assert_eq!(read_bytes(bytes), Ok(Disk { count: 2, kind: Kind::Nvme }));
        }
    }

    #[test]
    fn a_mistake_gets_its_line_and_the_nearest_right_word() {
        let error = |text: &[u8]| read_bytes(text).unwrap_err();
        assert_eq!(
            error(b"\ncuont = 2"),
            "FILE, line 2: unknown key `cuont`; did you mean `count`?"
        );
        assert_eq!(
            error(b"count = 2\n\nkind = 'NVMe'"),
            "FILE, line 3: unknown value `NVMe`; did you mean `nvme`?"
        );
        assert_eq!(
            error(b"kind = 'tape'"),
            "FILE, line 1: unknown value `tape`; use one of `nvme`, `hdd`"
        );
        assert!(error(b"count = 2\n# caf\xe9").starts_with("FILE, line 2: this is not UTF-8"));
    }

    #[test]
    fn a_no_break_space_is_named() {
        for line in ["\u{a0}count = 2", "count\u{a0}= 2", "count =\u{a0}2"] {
            let error = read_bytes(format!("kind = 'hdd'\n{line}\n").as_bytes()).unwrap_err();
            assert!(error.starts_with("FILE, line 2: ") && error.contains("no-break"), "{error}");
        }
        let error = read_bytes("cuont = 2 #\u{a0}disks".as_bytes()).unwrap_err();
        assert!(!error.contains("no-break"), "{error}");
    }

    #[test]
    fn a_huge_or_deeply_nested_file_is_refused() {
        let huge = vec![b'#'; text_file::MAX_BYTES as usize + 1];
        assert_eq!(read_bytes(&huge).unwrap_err(), "FILE is larger than the limit of 1024 KiB");
        let deep = format!("count = {}", "[".repeat(100_000));
        assert!(read_bytes(deep.as_bytes()).unwrap_err().starts_with("FILE, line 1: "));
    }
}
