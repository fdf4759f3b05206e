//! What is remembered of faults, so that none ends without a measurement.

use std::collections::{BTreeMap, HashSet};

use nodewell_proto::{Check, Fault, Memory};

#[derive(Default)]
pub(crate) struct Faults {
    /// By `key`.
    faulty: BTreeMap<String, Faulty>,
    /// The checks that have been measured, by `key`, and whether that was in this boot.
    pub measured: BTreeMap<String, bool>,
    /// By check, identity and fault.
    pub episodes: BTreeMap<String, u32>,
}

struct Faulty {
    latest: Check,
    /// The copy that is saved. It is kept apart, since a level changes in every sample and would
    /// cause a save each time.
    stored: Check,
}

pub(crate) fn key(check: &Check) -> String {
    key_of(&check.id, &check.identity)
}

pub(crate) fn key_of(id: &str, identity: &str) -> String {
    [id, identity].join("|")
}

impl Faults {
    /// The faults that a check had in the last sample.
    pub fn of(&self, key: &str) -> &[Fault] {
        self.faulty.get(key).map_or(&[], |faulty| &faulty.latest.faults)
    }

    pub fn remember(&mut self, key: &str, check: &Check) {
        if check.faults.is_empty() {
            return self.forget(key);
        }
        let latest = Check {
            id: check.id.clone(),
            subject: check.subject.clone(),
            identity: check.identity.clone(),
            faults: check.faults.clone(),
            device: check.device.clone(),
            ..Check::default()
        };
        let stored = self.faulty.remove(key).map(|faulty| faulty.stored);
        let stored = stored.filter(|stored| has_same_faults(stored, &latest));
        let stored = stored.unwrap_or_else(|| latest.clone());
        self.faulty.insert(key.to_owned(), Faulty { latest, stored });
    }

    pub fn forget(&mut self, key: &str) {
        self.faulty.remove(key);
    }

    /// The checks that had faults, and are not among `checks`.
    pub fn missing_from(&self, checks: &[Check]) -> Vec<Check> {
        let faulty = self.faulty.values().map(|faulty| &faulty.latest);
        faulty.filter(|old| checks.iter().all(|new| new.key() != old.key())).cloned().collect()
    }

    pub fn keep_measured_of(&mut self, checks: &[Check]) {
        let present: HashSet<_> = checks.iter().map(Check::key).collect();
        self.measured.retain(|key, _| key.split_once('|').is_some_and(|it| present.contains(&it)));
    }

    pub fn note_reboot(&mut self) {
        self.measured.values_mut().for_each(|in_this_boot| *in_this_boot = false);
    }

    pub fn save(&self, memory: &mut Memory) {
        memory.faulty = self.faulty.values().map(|faulty| faulty.stored.clone()).collect();
        memory.measured = self.measured.clone();
        memory.episodes = self.episodes.clone();
    }

    /// Adds what an earlier process knew to what this one has seen.
    pub fn restore(&mut self, memory: &Memory, is_same_boot: bool) {
        for mut check in memory.faulty.iter().cloned() {
            check.upgrade();
            let key = key(&check);
            let own = self.of(&key);
            check.faults.retain(|fault| own.iter().all(|own| own.key != fault.key));
            check.faults.extend_from_slice(own);
            self.remember(&key, &check);
        }
        for (key, in_that_boot) in &memory.measured {
            *self.measured.entry(key.clone()).or_default() |= *in_that_boot && is_same_boot;
        }
        for (key, episode) in &memory.episodes {
            let own = self.episodes.entry(key.clone()).or_default();
            *own = (*own).max(*episode);
        }
    }
}

fn has_same_faults(a: &Check, b: &Check) -> bool {
    let is_same = |(a, b): (&Fault, &Fault)| match a.recurring {
        true => a.key == b.key && a.grade == b.grade,
        false => a == b,
    };
    a.faults.len() == b.faults.len() && a.faults.iter().zip(&b.faults).all(is_same)
}
