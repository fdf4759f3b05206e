//! Whose fault a failure is, whether to try again, and which nodes to quarantine.

mod classifier;
mod classify;
mod diagnosis;
mod failed_tests;
mod odds;
mod quarantine;
#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;

pub(crate) use self::classifier::{
    Amendment, Classification, Classifier, EndedAttempt, PriorAttempt,
};
pub(crate) use self::diagnosis::{MemoryKill, Signs};
