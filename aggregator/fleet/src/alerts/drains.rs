//! Draining a node for a repair. Here that is a silence with no end, and a mark that placement
//! reads.

use nodewell_base::keys;

use crate::error::{Error, Result};
use crate::model::event::Event;
use crate::model::input::{now, required_reason};
use crate::model::node::Drain;
use crate::model::proof::ProofCause;
use crate::model::silence::{CheckFilter, Silence};
use crate::settings::MAX_TIME;
use crate::state::handle::Fleet;

impl Fleet {
    pub fn drain_of(&self, name: &str) -> Result<Option<Drain>> {
        Ok(self.registry().node(name)?.record.drain.clone())
    }

    /// A node that is drained already only gets the new reason.
    pub async fn drain(&self, name: &str, reason: &str) -> Result<()> {
        let reason = required_reason(reason)?.replace(char::is_control, " ");
        self.commit(|registry| {
            let drain = &mut registry.edit_node(name)?.record.drain;
            let since = drain.as_ref().map_or_else(now, |drain| drain.since);
            *drain = Some(Drain { reason: reason.clone(), since });
            registry.counters.schedulability_changes += 1;
            registry.record(Event::note(name, &format!("drained: {reason}")));
            let silences = &mut registry.edit_ledger().silences;
            silences.retain(|silence| !silence.is_drain_of(name));
            silences.push(Silence {
                id: keys::random_hex(4),
                node: Some(name.to_owned().into()),
                filter: CheckFilter::default(),
                reason,
                since,
                until: since + MAX_TIME,
                drain: true,
            });
            Ok(())
        })
        .await
    }

    /// Each fault that the node still has raises a reminder.
    pub async fn undrain(&self, name: &str) -> Result<()> {
        self.commit(|registry| {
            if registry.edit_node(name)?.record.drain.take().is_none() {
                return Err(Error::Conflict(format!("{name} is not drained")));
            }
            registry.counters.schedulability_changes += 1;
            registry.record(Event::note(name, "undrained"));
            registry.require_proof(name, ProofCause::Repair);
            registry.end_silences(|silence| silence.is_drain_of(name));
            Ok(())
        })
        .await
    }
}
