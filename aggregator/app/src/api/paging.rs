//! Lists come a page at a time.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use serde::{Deserialize, Serialize};

use super::error::{ApiError, ApiResult};
use super::extract::Query;

const DEFAULT_PAGE_SIZE: usize = 100;
pub const MAX_PAGE_SIZE: usize = 10_000;

/// The part of a list that is asked for.
pub struct Paging {
    limit: usize,
    cursor: Option<String>,
}

pub struct Page<T> {
    pub items: Vec<T>,
    /// The last page has none.
    pub next_cursor: Option<String>,
}

/// A page as the API answers it.
#[derive(Serialize)]
pub struct Listing<T> {
    /// It has one entry, whose key is the list's name.
    #[serde(flatten)]
    items: BTreeMap<&'static str, Vec<T>>,
    next_cursor: Option<String>,
}

impl<S: Sync> FromRequestParts<S> for Paging {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> ApiResult<Self> {
        #[derive(Deserialize)]
        struct Asked {
            limit: Option<usize>,
            cursor: Option<String>,
        }
        let Query(Asked { limit, cursor }) = Query::from_request_parts(parts, state).await?;
        match limit.unwrap_or(DEFAULT_PAGE_SIZE) {
            limit @ 1..=MAX_PAGE_SIZE => Ok(Self::new(limit, cursor)),
            _ => Err(ApiError::bad_request(format!("limit must be 1 to {MAX_PAGE_SIZE}"))),
        }
    }
}

impl Paging {
    pub fn new(limit: usize, cursor: Option<String>) -> Self {
        Self { limit, cursor: cursor.filter(|cursor| !cursor.is_empty()) }
    }

    pub fn first(limit: usize) -> Self {
        Self::new(limit, None)
    }

    pub fn cursor(&self) -> Option<&str> {
        self.cursor.as_deref()
    }

    /// One item more than a page holds shows whether another page follows.
    pub fn fetch_size(&self) -> usize {
        self.limit + 1
    }

    pub fn bad_cursor() -> ApiError {
        ApiError::bad_request("the cursor is not one of this list's; start again without it")
    }

    /// `fetched` starts just after the cursor.
    pub fn cut<T>(&self, mut fetched: Vec<T>, id: impl Fn(&T) -> String) -> Page<T> {
        let has_more = fetched.len() > self.limit;
        fetched.truncate(self.limit);
        Page { next_cursor: fetched.last().filter(|_| has_more).map(id), items: fetched }
    }

    pub fn cut_whole<T>(&self, mut all: Vec<T>, id: impl Fn(&T) -> String) -> ApiResult<Page<T>> {
        if let Some(cursor) = self.cursor() {
            let last = all.iter().position(|item| id(item) == cursor);
            all.drain(..=last.ok_or_else(Self::bad_cursor)?);
        }
        Ok(self.cut(all, id))
    }

    /// This serves a whole list whose items have no id.
    pub fn cut_by_position<T>(&self, all: Vec<T>) -> ApiResult<Page<T>> {
        let page =
            self.cut_whole((1_usize..).zip(all).collect(), |(place, _)| place.to_string())?;
        let items = page.items.into_iter().map(|(_, item)| item).collect();
        Ok(Page { items, next_cursor: page.next_cursor })
    }
}

impl<T> Page<T> {
    pub fn named(self, name: &'static str) -> Json<Listing<T>> {
        Json(Listing { items: [(name, self.items)].into(), next_cursor: self.next_cursor })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_give_each_item_once_and_the_last_has_no_cursor() {
        let page = |cursor| Paging::new(2, cursor).cut_by_position(vec!['a', 'b', 'c', 'd']);
        let first = page(Some(String::new())).unwrap();
        let last = page(first.next_cursor).unwrap();
        assert_eq!([first.items, last.items], [['a', 'b'], ['c', 'd']]);
        assert_eq!(last.next_cursor, None);
        assert!(page(Some("9".into())).is_err());
    }
}
