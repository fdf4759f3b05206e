//! What `ci` keeps: pipelines, runs and attempts, with typed reasons. Nothing here does I/O.

pub mod action;
pub mod attempt;
pub mod clock;
pub mod fitness;
pub mod ids;
pub mod message;
pub mod node_record;
pub mod notice;
pub mod observation;
pub mod pipeline;
pub mod pull;
pub mod queue_entry;
pub mod report;
pub mod repository;
pub mod revision;
pub mod run;
pub mod state;
pub mod summary;
pub mod test_results;
