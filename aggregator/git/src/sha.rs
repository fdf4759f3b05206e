//! Object ids.

use std::fmt;

use crate::error::{Error, ErrorKind};

/// An object id, which is safe as an argument.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(try_from = "String")]
pub struct Sha(String);

impl Sha {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        &self.0[..10]
    }

    pub fn is_sha1(&self) -> bool {
        self.0.len() == 40
    }

    /// From a line or a field that git printed.
    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        Self::try_from(text.trim().to_owned())
    }
}

impl TryFrom<String> for Sha {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        if matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            Ok(Self(text))
        } else {
            Err(Error::new(ErrorKind::Malformed, format_args!("{text:?} is not an object id")))
        }
    }
}

impl fmt::Display for Sha {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
