//! Grades facts into checks, with no I/O and no clock.
//!
//! Each file in `rules` holds a check's descriptor, its settings and its rule, and `catalog` lists
//! them. `CheckBuilder` keeps what a rule needs from earlier samples, such as a counter's growth.

// A rule, a descriptor or a section that the catalog lacks fails to compile, as dead code.
#![deny(dead_code)]

pub mod baseline;
mod builder;
pub mod burn_in;
mod catalog;
pub mod compare;
mod context;
mod debounce;
mod descriptor;
pub mod expect;
mod faults;
mod history;
mod inventory;
mod limits;
mod logged;
pub mod outliers;
mod own_limits;
pub mod parts;
mod rules;
mod settings;
pub mod summary;
mod unseen;
pub mod words;

use nodewell_proto::{Acknowledgement, Check, Facts, Memory};

use crate::baseline::Baseline;
pub use crate::catalog::{Description, Policy};
use crate::context::{Context, State};
use crate::expect::Expectations;
pub use crate::settings::Limit;

const MEMORY_VERSION: u32 = 2;

/// Grades one host, sample after sample.
#[derive(Default)]
pub struct Assessor {
    policy: Policy,
    expectations: Expectations,
    baseline: Option<Baseline>,
    acknowledgements: Vec<Acknowledgement>,
    state: State,
}

impl Assessor {
    pub fn new(policy: Policy, expectations: Expectations) -> Self {
        Self { policy, expectations, ..Self::default() }
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Replaces the policy and the profile, and keeps the state from earlier samples.
    pub fn set_policy(&mut self, policy: Policy, expectations: Expectations) {
        (self.policy, self.expectations) = (policy, expectations);
    }

    /// `now` is in seconds since the Unix epoch, and must not go back within a process.
    pub fn assess(&mut self, facts: &Facts, now: f64) -> Vec<Check> {
        if self.state.histories.begin(facts, now) {
            self.state.faults.note_reboot();
        }
        self.state.own_limits.observe(facts, now);
        let mut context = Context {
            facts,
            now,
            daemon: &self.policy.daemon,
            ignores: &self.policy.ignore,
            acknowledgements: &self.acknowledgements,
            state: &mut self.state,
            logged: Default::default(),
            checks: Vec::with_capacity(2 * nodewell_proto::CheckId::ALL.len()),
        };
        catalog::grade(&mut context, &self.policy);
        unseen::grade(&mut context);
        expect::grade(&mut context, &self.expectations);
        if let Some(baseline) = &self.baseline {
            baseline::grade(&mut context, baseline);
        }
        rules::ignore::grade(&mut context, &self.policy.sensor);
        let checks = context.checks;
        self.state.debouncer.end_sample();
        self.state.histories.forget_all_but(&checks);
        checks
    }

    /// Assesses a sample that was requested. It does not advance debouncing, so requests cannot
    /// confirm a breach sooner.
    pub fn assess_extra(&mut self, facts: &Facts, now: f64) -> Vec<Check> {
        self.state.debouncer.pause_for_a_sample();
        self.assess(facts, now)
    }

    /// Applies the expectations as to a new machine, whose drives must be new too.
    pub fn expect_a_delivery(&mut self) {
        self.expectations.is_delivery = true;
    }

    /// From now on, what has grown or vanished since that report counts, and a reboot fails.
    pub fn set_baseline(&mut self, baseline: Baseline) {
        self.restore(baseline.memory());
        self.baseline = Some(baseline);
    }

    /// Returns whether the acknowledgements changed.
    pub fn set_acknowledgements(&mut self, mut acknowledgements: Vec<Acknowledgement>) -> bool {
        acknowledgements.iter_mut().for_each(Acknowledgement::upgrade);
        std::mem::replace(&mut self.acknowledgements, acknowledgements) != self.acknowledgements
    }

    pub fn memory(&self) -> Memory {
        let mut memory = Memory {
            version: MEMORY_VERSION,
            boot_id: self.state.histories.boot_id.clone(),
            devices: self.state.inventory.devices.clone(),
            histories: self.state.histories.by_key.clone(),
            ..Memory::default()
        };
        self.state.faults.save(&mut memory);
        memory
    }

    /// Adds what an earlier process knew. What a newer release wrote is passed over.
    pub fn restore(&mut self, memory: Memory) {
        if memory.version > MEMORY_VERSION {
            return;
        }
        let own_boot = &self.state.histories.boot_id;
        let is_same_boot = own_boot.is_empty() || *own_boot == memory.boot_id;
        self.state.faults.restore(&memory, is_same_boot);
        self.state.inventory.restore(&memory.devices);
        self.state.histories.restore(memory.boot_id, memory.histories);
        self.state.debouncer.trust_next_sample();
    }
}
