//! Grades facts into checks, with no I/O and no clock.
//!
//! Each file in `rules` judges one kind of thing by filling in a draft of its check. What a rule
//! needs from earlier samples, such as a counter's growth, the draft keeps for it.

pub mod baseline;
pub mod burn_in;
mod catalog;
mod draft;
pub mod expect;
mod failures;
mod inventory;
mod limits;
pub mod outliers;
mod own_limits;
pub mod policy;
mod rules;
mod settle;
mod trails;
pub mod words;

use nodewell_proto::{Acknowledgement, Check, Facts, Memory};

pub use crate::catalog::{CheckId, Description};
use crate::draft::Sheet;
use crate::expect::Expectations;
use crate::failures::Failures;
use crate::inventory::Inventory;
use crate::own_limits::OwnLimits;
use crate::policy::Policy;
use crate::settle::Settler;
use crate::trails::Trails;

const MEMORY_VERSION: u32 = 1;

/// Grades one host, sample after sample.
#[derive(Default)]
pub struct Assessor {
    policy: Policy,
    expectations: Expectations,
    acknowledgements: Vec<Acknowledgement>,
    past: Past,
    failures: Failures,
}

/// What the rules know of earlier samples.
#[derive(Default)]
struct Past {
    trails: Trails,
    inventory: Inventory,
    settler: Settler,
    own_limits: OwnLimits,
    /// The containers whose `workload.cpu` warned in the last sample.
    starved: Vec<String>,
    /// When the swap-in rate was last worked out, the counter then, and that rate.
    swap_in: Option<(f64, u64, Option<f64>)>,
}

impl Assessor {
    pub fn new(policy: Policy, expectations: Expectations) -> Self {
        Self { policy, expectations, ..Self::default() }
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// `now` is in seconds since the Unix epoch, and must not go back within a process.
    pub fn assess(&mut self, facts: &Facts, now: f64) -> Vec<Check> {
        self.past.trails.begin(facts, now);
        self.past.own_limits.observe(facts, now);
        let mut sheet =
            Sheet::new(facts, &self.policy, &self.acknowledgements, &mut self.past, now);
        rules::grade(&mut sheet);
        expect::grade(&mut sheet, &self.expectations);
        let mut checks = sheet.into_checks();
        self.past.settler.end_sample();
        self.past.trails.forget_all_but(&checks);
        self.failures.hold(&mut checks, facts, &self.acknowledgements);
        checks
    }

    pub fn set_acknowledgements(&mut self, acknowledgements: Vec<Acknowledgement>) {
        self.acknowledgements = acknowledgements;
    }

    pub fn acknowledgements(&self) -> &[Acknowledgement] {
        &self.acknowledgements
    }

    pub fn memory(&self) -> Memory {
        Memory {
            version: MEMORY_VERSION,
            boot_id: self.past.trails.boot_id.clone(),
            devices: self.past.inventory.devices.clone(),
            trails: self.past.trails.by_key.clone(),
            failures: self.failures.checks.clone(),
        }
    }

    /// Adds what an earlier process knew. What a newer release wrote is passed over.
    pub fn restore(&mut self, memory: Memory) {
        if memory.version <= MEMORY_VERSION {
            self.past.trails.restore(memory.boot_id, memory.trails);
            self.past.inventory.restore(memory.devices);
            self.failures.restore(memory.failures);
        }
    }
}
