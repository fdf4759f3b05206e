//! Lists come a page at a time.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use nodewell_fleet::{Enrolment, NodeSummary, Part, Silence, StoredEvent, TokenSummary};
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use super::caches::Cache;
use super::error::{ApiError, ApiResult};
use super::extract::Query;
use super::pipelines::Pipeline;
use super::runs::Run;
use super::secrets::Grant;

const DEFAULT_PAGE_SIZE: usize = 100;
pub const MAX_PAGE_SIZE: usize = 10_000;

/// The part of a list that is asked for.
pub struct Paging {
    limit: usize,
    cursor: Option<String>,
}

pub struct Page<T> {
    pub items: Vec<T>,
    /// `None` on the last page.
    pub next_cursor: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PageQuery {
    /// The most items that the page may hold.
    #[cfg_attr(test, schemars(range(min = 1, max = MAX_PAGE_SIZE)))]
    #[cfg_attr(test, schemars(extend("default" = DEFAULT_PAGE_SIZE)))]
    limit: Option<usize>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

/// An item of a list that has pages.
pub trait Item {
    /// The key of the items in a page's JSON.
    const LIST: &str;
}

macro_rules! lists {
    ($($item:ty: $list:literal,)+) => {$(
        impl Item for $item {
            const LIST: &str = $list;
        }
    )+};
}

lists! {
    Cache: "caches",
    Enrolment: "enrolments",
    Grant: "secrets",
    NodeSummary: "nodes",
    Part: "parts",
    Pipeline: "pipelines",
    Run: "runs",
    Silence: "silences",
    StoredEvent: "events",
    TokenSummary: "tokens",
}

impl<S: Sync> FromRequestParts<S> for Paging {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> ApiResult<Self> {
        let Query(PageQuery { limit, cursor }) = Query::from_request_parts(parts, state).await?;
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

    /// Pages a whole list whose items have no id.
    pub fn cut_by_position<T>(&self, all: Vec<T>) -> ApiResult<Page<T>> {
        let page =
            self.cut_whole((1_usize..).zip(all).collect(), |(place, _)| place.to_string())?;
        let items = page.items.into_iter().map(|(_, item)| item).collect();
        Ok(Page { items, next_cursor: page.next_cursor })
    }
}

impl<T: Item + Serialize> Serialize for Page<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut page = serializer.serialize_map(Some(2))?;
        page.serialize_entry(T::LIST, &self.items)?;
        page.serialize_entry("next_cursor", &self.next_cursor)?;
        page.end()
    }
}

#[cfg(test)]
impl<T: Item + schemars::JsonSchema> schemars::JsonSchema for Page<T> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("{}Page", T::schema_name()).into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "type": "object",
            "required": [T::LIST, "next_cursor"],
            "properties": {
                (T::LIST): generator.subschema_for::<Vec<T>>(),
                "next_cursor": {
                    "type": ["string", "null"],
                    "description": "Null on the last page.",
                },
            },
        })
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
