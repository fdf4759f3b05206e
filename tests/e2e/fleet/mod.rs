//! Agents and the aggregator.

mod alerts;
mod damage;
mod enrolment;
mod history;
mod presence;
mod protocol;
mod reboots;
mod status;
mod stream;
