//! Polls each repository: its pushes and schedules first, then its pulls, their comments and its
//! merge queue.

mod commands;
mod comments;
mod poll;
mod pulls;
mod queue;
mod schedules;
mod unfetched;
mod watch;

pub use self::watch::Watcher;
