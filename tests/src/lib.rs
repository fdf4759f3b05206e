//! What the end-to-end tests, the labs and the benchmarks share.

pub mod bench;
pub mod cluster;
pub mod fleet;
pub mod forges;
pub mod placement;
pub mod registry;
pub mod released;
pub mod runs;
pub mod store;

mod process;
mod reader;
mod server;
mod terminal;
mod wait;

pub use process::{Daemon, Finished, agent, binary, finish, nodewell};
pub use reader::Reader;
pub use server::{Server, http_client, install_tls_provider};
pub use terminal::on_terminal;
pub use wait::{WAIT_TIMEOUT, wait_for, wait_until, wait_within};
