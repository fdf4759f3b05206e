//! Faults that an operator has accepted. The agent grades them as passing until they grow.

use std::time::Duration;

use jiff::Timestamp;
use nodewell_proto::{Acknowledgement, Check, Grade};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::event::{self, check_title};
use crate::node::Node;
use crate::roster::Roster;
use crate::session::Order;
use crate::silences::required;
use crate::{CheckFilter, Error, Event, Fleet, Result};

/// A fault can be missing for a while without being mended: just after a restart, say.
const MENDED_AFTER: Duration = Duration::from_hours(24);

#[derive(Clone, Serialize, Deserialize)]
pub struct AcknowledgedFault {
    #[serde(flatten)]
    pub fault: Acknowledgement,
    pub subject: String,
    pub reason: String,
    pub at: Timestamp,
    #[serde(skip)]
    faultless_since: Option<Instant>,
}

impl Fleet {
    /// Accepts the faults that the picked checks show now.
    pub async fn acknowledge(
        &self,
        name: &str,
        filter: &CheckFilter,
        reason: &str,
    ) -> Result<Vec<AcknowledgedFault>> {
        let reason = required(reason)?;
        self.commit(|roster| {
            let node = roster.edit_node(name)?;
            let known = |check: &Check| AcknowledgedFault {
                fault: Acknowledgement::of(check),
                subject: check.subject.clone(),
                reason: reason.clone(),
                at: event::now(),
                faultless_since: None,
            };
            let new: Vec<_> =
                node.problems().filter(|check| filter.picks(check)).map(known).collect();
            if new.is_empty() {
                let message = format!("no such check of {name} warns or fails");
                return Err(Error::NotFound(message));
            }
            let acknowledged = &mut node.record.acknowledged;
            acknowledged.retain(|old| new.iter().all(|new| new.key() != old.key()));
            acknowledged.extend(new.iter().cloned());
            node.send_acknowledgements();
            for known in &new {
                roster.record(Event::note(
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
        self.commit(|roster| {
            let node = roster.edit_node(name)?;
            let is_picked = |known: &mut AcknowledgedFault| {
                filter.matches(&known.fault.check_id, &known.subject, &known.fault.identity)
            };
            let dropped: Vec<_> = node.record.acknowledged.extract_if(.., is_picked).collect();
            if dropped.is_empty() {
                return Err(Error::NotFound(format!("no such check of {name} is acknowledged")));
            }
            node.send_acknowledgements();
            for known in dropped {
                roster.record(Event::note(
                    name,
                    &format!("no longer acknowledged: {}", known.title()),
                ));
            }
            Ok(())
        })
        .await
    }
}

impl Roster {
    /// Drops the acknowledgements of faults that were mended, so that a return of one alarms.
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

impl Node {
    fn send_acknowledgements(&self) {
        if let Some(link) = &self.link {
            link.order(Order::SendAcknowledgements);
        }
    }
}

impl AcknowledgedFault {
    pub fn title(&self) -> String {
        check_title(&self.fault.check_id, &self.subject)
    }

    fn is_mended(&mut self, checks: &[Check], now: Instant) -> bool {
        let is_faultless = checks.iter().any(|check| {
            check.key() == self.key() && check.grade() == Grade::Pass && check.faults.is_empty()
        });
        self.faultless_since = is_faultless.then(|| self.faultless_since.unwrap_or(now));
        self.faultless_since.is_some_and(|since| now - since >= MENDED_AFTER)
    }

    fn key(&self) -> (&str, &str) {
        (&self.fault.check_id, &self.fault.identity)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_is_mended_after_a_whole_day_without_it() {
        let faultless =
            Check { id: "thermal.fan".into(), grade: Grade::Pass.into(), ..Check::default() };
        let accepted =
            Check { faults: vec![nodewell_proto::Fault::default()], ..faultless.clone() };
        let mut known = AcknowledgedFault {
            fault: Acknowledgement::of(&accepted),
            subject: String::new(),
            reason: String::new(),
            at: event::now(),
            faultless_since: None,
        };
        let start = Instant::now();
        let samples = [
            (&accepted, 0),
            (&accepted, 30),
            (&faultless, 31),
            (&accepted, 50),
            (&faultless, 60),
            (&faultless, 83),
            (&faultless, 84),
        ];
        let mended_at = samples.into_iter().find(|&(check, hours)| {
            known.is_mended(std::slice::from_ref(check), start + Duration::from_hours(hours))
        });
        assert_eq!(mended_at.map(|(_, hours)| hours), Some(84));
    }
}
