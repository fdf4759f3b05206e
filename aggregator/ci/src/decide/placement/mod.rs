//! Which nodes a run may go to.

mod hardware;
mod place;
mod policy;
mod proofs;
mod schedulability;
mod survey;
#[cfg(test)]
pub(crate) mod tests;
mod world;

pub(crate) use self::place::{Request, place};
pub use self::policy::Policy;
pub use self::schedulability::{AcceptedRuns, PlacementSummary, Schedulability};
pub(crate) use self::survey::Survey;
pub(crate) use self::world::World;
