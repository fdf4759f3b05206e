//! Agents and the aggregator.

mod alerts;
mod damage;
mod drains;
mod enrolment;
mod groups;
mod history;
mod metrics;
mod parts;
mod presence;
mod protocol;
mod reboots;
mod status;
mod stream;
