//! The one alert that is not about hardware: a workflow that goes red, or recovers.

use crate::model::event::{Event, EventKind, WorkflowChange};
use crate::state::handle::Fleet;

impl Fleet {
    /// Returns once the event is on the disk, or waits with the others that cannot be saved now.
    pub async fn alert_of(&self, change: WorkflowChange, summary: &str) {
        let advice = change.url.clone().unwrap_or_else(|| format!("nodewell runs {}", change.run));
        let event = Event { advice, ..Event::new(None, EventKind::Workflow(change), summary) };
        let saving = self.commit(|registry| {
            registry.record(event);
            Ok(())
        });
        let _ = saving.await;
    }
}
