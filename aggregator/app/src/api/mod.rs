//! The messages of the HTTP API, which the server, the dashboard and the commands share.
//!
//! Their JSON is a public interface, which a test writes into `openapi.yaml`. The doc comments of
//! the messages and of their fields become its descriptions.

pub mod answer;
pub mod attempts;
pub mod caches;
pub mod error;
mod extract;
pub mod fleet;
pub mod inventory;
pub mod login;
pub mod paging;
pub mod parts;
pub mod pipelines;
pub mod placement;
pub mod queue;
pub mod refs;
pub mod repos;
pub mod runs;
pub mod secrets;
pub mod selection;
pub mod status;
pub mod tests;
pub mod viewer;

pub use self::error::{ApiError, ApiResult};
pub use self::extract::{Body, OptionalBody, Query, duration};
pub use self::paging::{MAX_PAGE_SIZE, Page, Paging};
