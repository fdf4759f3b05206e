//! The runs of one commit, one after the other, with no server and no database.

mod choose;
mod request;
mod run;

pub use self::request::{Finished, LeftOut, Request};
pub use self::run::run;
