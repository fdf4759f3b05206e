//! What the rules are handed: one sample, and what is known of earlier ones.

use std::collections::HashMap;

use nodewell_proto::{Acknowledgement, Check, CheckId, Device, DeviceClass, Facts};

use crate::debounce::Debouncer;
use crate::faults::Faults;
use crate::history::Histories;
use crate::inventory::Inventory;
use crate::logged::Logged;
use crate::own_limits::OwnLimits;
use crate::settings::{self, Ignore};

pub(crate) struct Context<'a> {
    pub facts: &'a Facts,
    /// In seconds since the Unix epoch.
    pub now: f64,
    pub daemon: &'a settings::Settings,
    pub ignores: &'a [Ignore],
    pub acknowledgements: &'a [Acknowledgement],
    pub state: &'a mut State,
    pub logged: Logged,
    /// The checks that the rules have made so far.
    pub checks: Vec<Check>,
}

/// What the rules know of earlier samples.
#[derive(Default)]
pub(crate) struct State {
    pub histories: Histories,
    pub inventory: Inventory,
    pub faults: Faults,
    pub debouncer: Debouncer,
    pub own_limits: OwnLimits,
    /// When a condition last held, for as long as this process runs.
    pub last_held: HashMap<&'static str, f64>,
    /// When the swap-in rate was last worked out, the counter then, and that rate.
    pub swap_in: Option<(f64, u64, Option<f64>)>,
}

impl Context<'_> {
    pub fn has_check(&self, id: CheckId, identity: &str) -> bool {
        self.checks.iter().any(|check| check.key() == (id.name(), identity))
    }

    /// Whether the host has booted so lately that its services may still be starting.
    pub fn is_booting(&self) -> bool {
        self.facts.uptime_seconds.is_some_and(|uptime| uptime < self.daemon.boot_grace.0)
    }

    pub fn is_guest(&self) -> bool {
        self.facts.cpu.as_ref().is_some_and(|cpu| cpu.hypervisor)
    }
}

/// The GPU or the disk at a place on the bus, such as that of a sensor or a PCI address.
pub(crate) fn device_at(facts: &Facts, place: &str) -> Option<Device> {
    let is_at = |own: &str| {
        let rest = place.strip_prefix(own).filter(|_| !own.is_empty());
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let gpu = facts.gpus.iter().find(|gpu| is_at(&gpu.identity));
    let disk = || facts.disks.iter().find(|disk| is_at(&disk.location));
    let (class, identity) = gpu
        .map(|gpu| (DeviceClass::Gpu, &gpu.identity))
        .or_else(|| disk().map(|disk| (DeviceClass::Disk, &disk.identity)))?;
    Some(Device { class: class.into(), identity: identity.clone(), ..Device::default() })
}
