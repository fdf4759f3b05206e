//! The built binaries, used as their users use them, with nothing but git installed.

mod fleet;
mod forges;
mod operator;
mod pulls;
mod runs;
mod upgrade;
