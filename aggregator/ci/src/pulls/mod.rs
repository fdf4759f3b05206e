//! Pulls: which are open, what they must pass, and their runs.

pub(crate) mod gate;

mod approval;
mod commit;
mod list;
mod record;
mod settings;

pub(crate) use self::commit::{Merged, workflow_files};
pub(crate) use self::list::{OpenPull, find_open};
pub use self::settings::{MergeStyle, PullSettings, RefPattern};
