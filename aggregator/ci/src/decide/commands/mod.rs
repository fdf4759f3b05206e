//! The commands that people give in comments.

pub mod command;
pub mod cursor;
