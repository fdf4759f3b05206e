//! Secrets: where they come from, and which runs get them.

mod grant;
mod sealed;
mod secret;
mod sources;

pub(crate) use self::grant::{Granted, Request};
pub use self::sealed::{
    KeyFileError, Keys, PublicKey, SEALED_FOLDER, SealError, SealedFile, abbreviate, generate_key,
    seal,
};
pub use self::secret::{InvalidSecret, MAX_VALUE_BYTES, OperatorsSecret, Secret};
pub use self::sources::{OperatorsFile, OperatorsFileError, Secrets};
