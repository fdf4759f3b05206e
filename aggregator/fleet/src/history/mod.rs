//! Events, series and parts: reading them, holding them to their retention, and backing them up.

pub mod backup;
pub mod parts;
pub mod retention;

use crate::error::Result;
use crate::model::event::StoredEvent;
use crate::model::series::{Series, SeriesQuery};
use crate::state::handle::Fleet;
use crate::store::EventQuery;

impl Fleet {
    /// Newest first.
    pub async fn events(&self, query: EventQuery) -> Result<Vec<StoredEvent>> {
        Ok(self.with_store(move |store| store.events(&query)).await?)
    }

    pub async fn series(&self, node: &str, query: SeriesQuery) -> Result<Vec<Series>> {
        self.registry().node(node)?;
        let node = node.to_owned();
        Ok(self.with_store(move |store| store.series(&node, &query)).await?)
    }
}
