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
pub use self::history::{Setting, TestIds, TestedAttempt};
pub use self::label::{Base, diagnose};
