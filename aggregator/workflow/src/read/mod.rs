//! From the bytes of a repository's files to its workflows.

mod advice;
mod dialect;
mod dry_run;
mod expressions;
mod foreign;
mod inputs;
mod job;
mod library;
mod matrix;
mod reader;
mod secrets;
mod selection;
mod set;
mod steps;
#[cfg(test)]
pub mod tests;
mod triggers;
mod vocabulary;
mod yaml;

pub use self::dialect::FOLDERS;
pub use self::selection::{Refusal, Selection, SharedSources, Source};
pub use self::set::{parse_all, parse_with};
