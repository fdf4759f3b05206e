//! From a connection to an agent's session.
//!
//! Imports run one way: `grpc` > `listener`, `opening` > `session` > `events`, `limits`.

mod events;
mod grpc;
mod limits;
mod listener;
mod opening;
mod session;
