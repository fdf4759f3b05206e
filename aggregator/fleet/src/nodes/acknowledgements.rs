//! Adding and removing acknowledgements.

use nodewell_proto::Check;
use tokio::time::Instant;

use crate::error::{Error, Result};
use crate::model::acknowledgement::AcknowledgedFault;
use crate::model::event::Event;
use crate::model::input::{now, required_reason};
use crate::model::proof::PROOF_CHECK;
use crate::model::silence::CheckFilter;
use crate::state::handle::Fleet;
use crate::state::registry::Registry;

impl Fleet {
    /// Accepts the faults that the picked checks show now.
    pub async fn acknowledge(
        &self,
        name: &str,
        filter: &CheckFilter,
        reason: &str,
    ) -> Result<Vec<AcknowledgedFault>> {
        let reason = required_reason(reason)?;
        self.commit(|registry| {
            let node = registry.edit_node(name)?;
            let known = |check| AcknowledgedFault::new(check, &reason);
            let new: Vec<_> =
                node.problems().filter(|check| filter.picks(check)).map(known).collect();
            if new.is_empty() {
                let message = format!("no such check of {name} warns or fails");
                return Err(Error::NotFound(message));
            }
            let acknowledged = &mut node.record.acknowledged;
            acknowledged.retain(|old| new.iter().all(|new| new.key() != old.key()));
            // Acknowledging a proof waives only that proof, and the next one counts again.
            let is_proof = |known: &AcknowledgedFault| known.fault.check_id == PROOF_CHECK;
            acknowledged.extend(new.iter().filter(|known| !is_proof(known)).cloned());
            node.send_acknowledgements();
            if new.iter().any(is_proof) {
                registry.edit_proof(name, "acknowledged", |proof| proof.mark_passed(now()));
            }
            for known in &new {
                registry.record(Event::note(
                    name,
                    &format!("acknowledged {}: {reason}", known.title()),
                ));
            }
            Ok(new)
        })
        .await
    }

    /// Lets the picked checks alarm as before.
    pub async fn unacknowledge(&self, name: &str, filter: &CheckFilter) -> Result<()> {
        self.commit(|registry| {
            let node = registry.edit_node(name)?;
            let is_picked = |known: &mut AcknowledgedFault| {
                filter.matches(&known.fault.check_id, &known.subject, &known.fault.identity)
            };
            let dropped: Vec<_> = node.record.acknowledged.extract_if(.., is_picked).collect();
            if dropped.is_empty() {
                return Err(Error::NotFound(format!("no such check of {name} is acknowledged")));
            }
            node.send_acknowledgements();
            for known in dropped {
                registry.record(Event::note(
                    name,
                    &format!("no longer acknowledged: {}", known.title()),
                ));
            }
            Ok(())
        })
        .await
    }
}

impl Registry {
    /// Drops the acknowledgements of faults that were fixed, so that such a fault alarms if it
    /// returns.
    pub fn retire_acknowledgements(&mut self, name: &str, checks: &[Check], now: Instant) {
        let Some(node) = self.nodes.get_mut(name) else { return };
        let mended: Vec<_> =
            node.record.acknowledged.extract_if(.., |known| known.is_mended(checks, now)).collect();
        if mended.is_empty() {
            return;
        }
        node.send_acknowledgements();
        self.unsaved.records.insert(name.to_owned());
        for known in mended {
            self.record(Event::note(
                name,
                &format!("mended, and no longer acknowledged: {}", known.title()),
            ));
        }
    }
}
