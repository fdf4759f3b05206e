//! An aggregator and its agents: real ones that read a made-up host, and simulated ones.

mod aggregator;
mod host;
mod receiver;
mod simulated;

use std::sync::LazyLock;

use tokio::runtime::Runtime;

pub use self::aggregator::Aggregator;
pub use self::host::Host;
pub use self::receiver::Receiver;
pub use self::simulated::{Simulated, sample_of, sensor};

/// For the parts of a test that are async.
pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
