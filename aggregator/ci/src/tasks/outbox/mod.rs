//! Tells a forge, or the operator's command, what happened.

mod delivery;
mod result_command;
mod worker;

pub use self::worker::Outbox;
