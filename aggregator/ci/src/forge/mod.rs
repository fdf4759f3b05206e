//! Telling a forge, or the operator's command, what happened, and hearing what people ask there.

mod bookmark;
mod command;
mod comments;
mod links;
mod message;
mod obey;
mod outbox;
mod result_command;
mod status;
mod webhook;

use nodewell_forge::webhook::Verifier;

pub use self::bookmark::Bookmark;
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
