//! Lists come a page at a time.

use serde::Deserialize;

use super::error::{ApiError, ApiResult};

const DEFAULT_PAGE_SIZE: usize = 100;
pub const LARGEST_PAGE_SIZE: usize = 10_000;

/// Which part of a list to give. The answer's `next_cursor` is null on the last page.
#[derive(Deserialize)]
pub struct Page {
    limit: Option<usize>,
    pub cursor: Option<String>,
}

impl Page {
    pub fn limit(&self) -> ApiResult<usize> {
        match self.limit.unwrap_or(DEFAULT_PAGE_SIZE) {
            limit @ 1..=LARGEST_PAGE_SIZE => Ok(limit),
            _ => Err(ApiError::bad_request(format!("limit must be 1 to {LARGEST_PAGE_SIZE}"))),
        }
    }

    /// This page and the next cursor, of a list whose items have no id.
    pub fn cut_by_position<T>(&self, all: Vec<T>) -> ApiResult<(Vec<T>, Option<String>)> {
        let start = self.cursor.as_deref().filter(|it| !it.is_empty()).map_or(Ok(0), str::parse);
        let start: usize = start
            .map_err(|_| ApiError::bad_request("the cursor is not one that this list gave"))?;
        let end = start.saturating_add(self.limit()?);
        let next_cursor = (end < all.len()).then(|| end.to_string());
        Ok((all.into_iter().take(end).skip(start).collect(), next_cursor))
    }
}
