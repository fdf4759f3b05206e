//! Bytes as text in JSON.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use serde::{Deserialize, Serialize};

/// Bytes that need not be UTF-8.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Raw(pub Vec<u8>);

impl From<Raw> for String {
    fn from(raw: Raw) -> Self {
        const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
        percent_encode(&raw.0, ESCAPED).to_string()
    }
}

impl From<String> for Raw {
    fn from(text: String) -> Self {
        Self(percent_decode_str(&text).collect())
    }
}
