//! Git, through the `git` program, so that every remote helper and credential helper works.

mod bounds;
mod checkout;
mod command;
mod committer;
mod error;
mod exchange;
mod history;
mod lfs;
mod login;
mod merge;
mod mirror;
mod objects;
mod refs;
mod refusal;
mod remote;
mod sha;
mod squash;
mod stall;
mod submodules;
mod trees;
mod update;
mod working_tree;

pub use self::bounds::bound_mirrors;
pub use self::checkout::{CheckedOut, CheckoutRequest};
pub use self::committer::{Author, Committer};
pub use self::error::{CheckoutError, Error, ErrorKind};
pub use self::merge::{Authored, Conflict, MergeResult, NewCommit};
pub use self::mirror::Mirror;
pub use self::objects::TreeEntry;
pub use self::refs::{Refs, UnknownDefaultBranch};
pub use self::remote::{InvalidRemote, Remote};
pub use self::sha::Sha;
pub use self::squash::squash_trailer;
pub use self::submodules::{MAX_SUBMODULE_NESTING, Submodule};
