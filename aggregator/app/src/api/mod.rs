//! The messages of the HTTP API, which the server, the dashboard and the commands share.

pub mod caches;
mod error;
mod extract;
pub mod fleet;
pub mod inventory;
mod paging;
pub mod placement;
pub mod queue;
pub mod refs;
pub mod runs;
pub mod secrets;
pub mod selection;

pub use self::error::{ApiError, ApiResult};
pub use self::extract::Query;
pub use self::paging::{LARGEST_PAGE_SIZE, Page};
