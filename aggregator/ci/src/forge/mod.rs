//! Telling a forge, or the operator's command, what happened.

mod links;
mod message;
mod outbox;
mod result_command;
mod status;

use nodewell_forge::webhook::Verifier;

pub use self::links::{LinkKey, RunLinks};
pub use self::message::Message;
pub use self::result_command::ResultCommand;

/// What a repository has besides its forge's API.
#[derive(Clone, Debug, Default)]
pub struct Reporting {
    pub webhook: Option<Verifier>,
    /// Only for a repository with no forge.
    pub command: Option<ResultCommand>,
}
