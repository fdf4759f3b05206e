//! Where steps run. An executor makes a sandbox and starts shells in it; all else is common code.

pub mod docker;
pub mod kubernetes;
pub mod shell;

mod container;
mod interface;
mod isolation;
mod plan;
mod proxy;
mod settings;

pub(crate) use self::container::FIRST_SCRIPT;
pub(crate) use self::interface::SCRATCH;
pub use self::interface::{Executor, Input, Output, Sandbox, SandboxPaths, Stopped};
pub use self::isolation::Isolation;
pub use self::plan::SandboxPlan;
pub use self::proxy::RunProxy;
pub use self::settings::SandboxSettings;
