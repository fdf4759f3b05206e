//! Git, through the `git` program, so that every remote helper and credential helper works.

mod bounds;
mod checkout;
mod command;
mod exchange;
mod merge;
mod mirror;
mod probe;
mod remote;
mod token;
mod trust;

use std::fmt;

pub use self::bounds::bound_mirrors;
pub use self::checkout::{CheckoutError, check_out};
pub use self::merge::{Author, Authored, Conflict, NewCommit};
pub use self::mirror::{Mirror, Refs, TreeEntry};
pub use self::remote::Remote;

/// It never holds a credential.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// An object id, which is safe as an argument.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Sha(String);

impl Sha {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        &self.0[..10]
    }

    fn object_format(&self) -> &'static str {
        if self.0.len() == 40 { "--object-format=sha1" } else { "--object-format=sha256" }
    }
}

impl TryFrom<String> for Sha {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        if matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            Ok(Self(text))
        } else {
            Err(Error(format!("{text:?} is not an object id")))
        }
    }
}

impl fmt::Display for Sha {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
