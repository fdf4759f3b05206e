//! Alerts: the webhooks that hear of all that is wrong, and the silences that hold them back.

pub mod delivery;
mod drains;
mod filter;
mod payload;
mod retry;
pub mod silences;
pub mod webhook;
mod workflows;

/// The checks that the aggregator makes itself. Each exists only while it alarms.
fn fleet_checks() -> impl Iterator<Item = &'static str> + Clone {
    nodewell_assess::outliers::CHECKS.into_iter().chain([crate::model::proof::PROOF_CHECK])
}
