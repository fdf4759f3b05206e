//! The operator's settings.

mod links;
mod pulls;
mod service;

pub use self::links::{LinkKey, RunLinks};
pub use self::pulls::{MergeStyle, PullSettings, RefPattern};
pub use self::service::{Repo, Reporting, ResultCommand, RunSettings, Settings};
