//! Alerts: the webhooks that hear of all that is wrong, and the silences that hold them back.

pub mod delivery;
mod payload;
mod retry;
pub mod silences;
pub mod webhook;
