//! What the crates share. It decides nothing about runs or nodes.

#[cfg(feature = "server")]
pub mod alarm;
pub mod atomic_file;
#[cfg(feature = "server")]
pub mod clock;
pub mod disk;
pub mod glob;
#[cfg(feature = "server")]
pub mod keys;
#[cfg(feature = "server")]
pub mod liveness;
pub mod state_dir;
pub mod systemd;
pub mod text_file;
#[cfg(feature = "tls")]
pub mod tls;
pub mod toml_file;
pub mod units;

mod backoff;
mod id;
mod panic;
mod tree;
mod version;
mod words;

pub use backoff::Backoff;
pub use id::random_id;
pub use panic::abort_on_panic;
pub use tree::remove_tree;
pub use version::RELEASE;
pub use words::{nearest, root_cause, shell_quote, shell_word};
