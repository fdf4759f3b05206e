//! A fault that an operator has accepted. The agent grades it as passing until it grows.

use std::time::Duration;

use jiff::Timestamp;
use nodewell_proto::{Acknowledgement, Check, Grade};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::event::check_title;
use super::input;

/// A fault can be absent for a while without being fixed: just after a restart, say.
const MENDED_AFTER: Duration = Duration::from_hours(24);

/// A fault that an operator has accepted. Only what goes beyond it alarms again.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(
    feature = "json-schema",
    derive(schemars::JsonSchema),
    schemars(rename = "Acknowledged")
)]
pub struct AcknowledgedFault {
    #[serde(flatten)]
    pub fault: Acknowledgement,
    pub subject: String,
    pub reason: String,
    #[cfg_attr(feature = "json-schema", schemars(with = "crate::schema::Time"))]
    pub at: Timestamp,
    #[serde(skip)]
    faultless_since: Option<Instant>,
}

impl AcknowledgedFault {
    pub(crate) fn new(check: &Check, reason: &str) -> Self {
        Self {
            fault: Acknowledgement::of(check),
            subject: check.subject.clone(),
            reason: reason.to_owned(),
            at: input::now(),
            faultless_since: None,
        }
    }

    pub fn title(&self) -> String {
        check_title(&self.fault.check_id, &self.subject)
    }

    pub(crate) fn is_mended(&mut self, checks: &[Check], now: Instant) -> bool {
        let is_faultless = checks.iter().any(|check| {
            check.key() == self.key() && check.grade() == Grade::Pass && check.faults.is_empty()
        });
        self.faultless_since = is_faultless.then(|| self.faultless_since.unwrap_or(now));
        self.faultless_since.is_some_and(|since| now - since >= MENDED_AFTER)
    }

    pub(crate) fn key(&self) -> (&str, &str) {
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
        let mut known = AcknowledgedFault::new(&accepted, "");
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
