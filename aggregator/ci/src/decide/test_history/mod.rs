//! What a test's history says of a failure: new, on the base too, flaky, or the machine's.

mod concentration;
mod flakes;
mod history;
mod label;
#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;

pub use self::flakes::flakiest;
pub use self::history::{AttemptContext, TestIds, TestedAttempt};
pub use self::label::{Base, diagnose};
