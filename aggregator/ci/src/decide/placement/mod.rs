//! Which nodes a run may go to.

mod hardware;
mod place;
mod policy;
mod proofs;
mod standing;
mod survey;
#[cfg(test)]
pub(crate) mod tests;
mod world;

pub(crate) use self::place::{Request, place};
pub use self::policy::Policy;
pub use self::standing::{PlacementSummary, Schedulability, Takes};
pub(crate) use self::survey::Survey;
pub(crate) use self::world::World;
