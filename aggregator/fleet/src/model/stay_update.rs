//! Brings a stay up to date with what a snapshot shows of its part.

use std::collections::BTreeMap;

use jiff::Timestamp;
use nodewell_proto::Snapshot;

use super::input::clipped;
use super::part::{Description, PartFault, PartKind, Stay};
use super::part_observation::PartObservation;

const MAX_FAULTS: usize = 50;
const MAX_READINGS: usize = 100;
/// A network card's driver can take this long to load after a boot.
const BOOT_SECONDS: u64 = 600;

impl Stay {
    /// `replaced` is the part that had its place.
    pub(crate) fn begin(
        node: &str,
        seen: &PartObservation,
        at: Timestamp,
        replaced: Option<&Self>,
    ) -> Self {
        let open = replaced.into_iter().flat_map(Self::open_faults);
        Self {
            node: node.to_owned(),
            description: seen.description(),
            identity: clipped(seen.identity),
            first_seen: at,
            last_seen: at,
            removed: None,
            faults: Vec::new(),
            reading: BTreeMap::new(),
            read_at: None,
            inherited: open.map(|fault| [fault.check.clone(), fault.key.clone()]).collect(),
        }
    }

    pub(crate) fn see(&mut self, seen: &PartObservation, at: Timestamp) {
        (self.description, self.identity) = (seen.description(), clipped(seen.identity));
        self.last_seen = self.last_seen.max(at);
        if seen.is_read {
            self.read_at = Some(at);
            for (key, value) in seen.readings() {
                if self.reading.len() < MAX_READINGS || self.reading.contains_key(key) {
                    let value =
                        value.as_text().map_or_else(|| value.clone(), |it| clipped(it).into());
                    self.reading.insert(clipped(key), value);
                }
            }
        }
        self.follow_faults(seen, at);
    }

    fn follow_faults(&mut self, seen: &PartObservation, at: Timestamp) {
        let is_held = |name: &[String; 2]| {
            seen.faults().any(|(check, fault)| fault.latched && *name == [check, &fault.key])
        };
        self.inherited.retain(is_held);
        let is_own =
            |check: &str, key: &str| self.inherited.iter().all(|name| *name != [check, key]);
        let own: Vec<_> =
            seen.faults().filter(|(check, fault)| is_own(check, &fault.key)).collect();
        for known in self.faults.iter_mut().filter(|known| known.ended.is_none()) {
            if own.iter().all(|(check, fault)| (*check, &fault.key) != (&known.check, &known.key)) {
                known.ended = Some(at);
            }
        }
        for (check, fault) in own {
            let (grade, summary) = (fault.grade(), clipped(&fault.summary));
            let mut open = self.faults.iter_mut().filter(|known| known.ended.is_none());
            match open.find(|known| known.check == check && known.key == fault.key) {
                Some(known) if grade >= known.grade => {
                    (known.grade, known.summary) = (grade, summary)
                }
                Some(_) => {}
                None => {
                    let (check, key) = (clipped(check), clipped(&fault.key));
                    self.faults.push(PartFault {
                        check,
                        key,
                        grade,
                        summary,
                        since: at,
                        ended: None,
                    });
                }
            }
        }
        // A sensor that warns every day must not push out the one failure.
        while self.faults.len() > MAX_FAULTS {
            let weight =
                |&index: &usize| (self.faults[index].ended.is_none(), self.faults[index].grade);
            self.faults.remove((0..self.faults.len()).min_by_key(weight).unwrap_or(0));
        }
    }
}

/// Whether a part whose serial the snapshot lacks may be in the node all the same.
pub fn may_be_hidden(stay: &Stay, snapshot: &Snapshot, seen: &[PartObservation]) -> bool {
    let (Some(facts), Description { kind, name, .. }) = (&snapshot.facts, &stay.description) else {
        return true;
    };
    // A drive's identity is its serial, so a drive that stops showing one is matched by name.
    let is_in_its_place = |other: &&PartObservation| {
        other.kind == *kind
            && (other.identity == stay.identity || (*kind == PartKind::Drive && other.name == name))
    };
    if let Some(other) = seen.iter().find(is_in_its_place) {
        return other.serial.is_empty();
    }
    // The agent reports a fault for a device that is gone, and none for one that it still waits
    // for.
    let is_missed =
        snapshot.checks.iter().any(|it| it.identity == stay.identity && !it.faults.is_empty());
    let is_booting = facts.uptime_seconds.is_some_and(|uptime| uptime < BOOT_SECONDS);
    let is_given_away = facts
        .pci_devices
        .iter()
        .any(|card| card.passed_through && stay.identity.starts_with(&card.address));
    facts.unlisted.iter().any(|list| list.class() == kind.class())
        || is_given_away
        || (*kind == PartKind::Nic && is_booting && !is_missed)
}
