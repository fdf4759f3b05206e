//! The fleet's values. Nothing here does I/O or holds a lock.

pub mod acknowledgement;
pub mod event;
pub mod group;
pub mod input;
pub mod ledger;
pub mod node;
pub mod part;
pub mod part_observation;
pub mod presence;
pub mod proof;
pub mod report;
pub mod series;
pub mod silence;
pub mod stay_update;
pub mod token;
