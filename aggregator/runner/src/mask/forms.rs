//! The forms in which a value may be printed.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::parts;

/// Hiding anything shorter would hide half the log, and show what it is by where it was.
pub const MIN_VALUE_BYTES: usize = 4;
pub const MIN_DERIVED_BYTES: usize = 6;
/// A longer value is not in a URL, so one spelling of its percent-encoding is enough.
const MAX_BYTES_IN_A_URL: usize = 4 << 10;
/// Two groups of base64.
const PIECE: usize = 8;

const STRICT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// Python's `quote`.
const PATH: &AsciiSet = &STRICT.remove(b'/');
/// JavaScript's `encodeURIComponent`.
const COMPONENT: &AsciiSet =
    &STRICT.remove(b'!').remove(b'*').remove(b'\'').remove(b'(').remove(b')');
/// The encoding of an HTML form.
const FORM: &AsciiSet = &STRICT.remove(b'*').add(b'~');

pub fn of(value: &str) -> BTreeSet<String> {
    let parts: BTreeSet<_> =
        parts::all_in(value).filter(|it| it.len() >= MIN_DERIVED_BYTES).collect();
    parts.iter().map(String::as_str).chain([value]).flat_map(of_whole).collect()
}

fn of_whole(value: &str) -> BTreeSet<String> {
    // Shells and scripts drop the space around a value, and so must the search for it.
    let value = value.trim();
    if value.len() < MIN_VALUE_BYTES {
        return BTreeSet::new();
    }
    let lines = [value].into_iter().chain(between_escapes(value));
    let lines = lines.flat_map(|text| text.split(['\n', '\r'])).map(|line| line.trim().to_owned());
    let derived = lines.chain(escaped(value)).chain(percent_encoded(value)).chain(base64(value));
    derived.filter(|form| form.len() >= MIN_DERIVED_BYTES).chain([value.to_owned()]).collect()
}

/// `jq -r`, and the `echo` of dash, print a `\n` in a value as a line break.
fn between_escapes(value: &str) -> impl Iterator<Item = &str> {
    let mut parts = value.split('\\');
    parts.next().into_iter().chain(parts.map(|part| part.get(1..).unwrap_or(part)))
}

/// The value as it appears inside a JSON string, and as `set -x` quotes it.
fn escaped(value: &str) -> [String; 3] {
    let json = serde_json::Value::from(value).to_string();
    let json = json[1..json.len() - 1].to_owned();
    [json, value.replace('\'', r"'\''"), value.replace('\'', r#"'"'"'"#)]
}

fn percent_encoded(value: &str) -> Vec<String> {
    if value.len() > MAX_BYTES_IN_A_URL {
        return vec![utf8_percent_encode(value, STRICT).to_string()];
    }
    let spellings = |set: &'static AsciiSet| {
        let parts = || utf8_percent_encode(value, set);
        let lower =
            |part: &str| if part.starts_with('%') { part.to_lowercase() } else { part.into() };
        let both: [String; 2] = [parts().collect(), parts().map(lower).collect()];
        both.into_iter().flat_map(|form| [form.replace("%20", "+"), form])
    };
    [STRICT, PATH, COMPONENT, FORM].into_iter().flat_map(spellings).collect()
}

/// What stands before the value decides its alignment, and where `base64` breaks its lines. So each
/// alignment is cut into pieces, and each piece is also given with a line break in its middle.
fn base64(value: &str) -> Vec<String> {
    let mut pieces = Vec::new();
    for before in 0..3 {
        let shifted = [&[0; 2][..before], value.as_bytes()].concat();
        let encoded = BASE64_STANDARD_NO_PAD.encode(&shifted);
        // The characters that depend on the value alone.
        let (start, end) = ((before * 8).div_ceil(6), shifted.len() * 8 / 6);
        let last = (end.saturating_sub(PIECE) / 4 * 4).max(start);
        let starts = (start.next_multiple_of(4)..last).step_by(PIECE).chain([start]);
        for (from, to) in starts.map(|from| (from, end.min(from + PIECE))).chain([(last, end)]) {
            pieces.push(encoded[from..to].to_owned());
            // With one character before the break, the end of many a line would be held back.
            for cut in (from + 2..to).filter(|cut| cut % 4 == 0) {
                pieces.push(format!("{}\n{}", &encoded[from..cut], &encoded[cut..to]));
            }
        }
    }
    let for_urls = pieces.iter().map(|piece| piece.replace('+', "-").replace('/', "_"));
    for_urls.chain(pieces.iter().cloned()).collect()
}
