//! From the bytes of a repository's files to its workflows.

mod dialect;
mod job;
mod reader;
mod selection;
mod set;
#[cfg(test)]
mod tests;
mod triggers;
mod values;
mod yaml;

pub use self::dialect::FOLDERS;
pub use self::selection::{Refusal, Selection, Source};
pub use self::set::parse_all;
