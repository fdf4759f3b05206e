//! Reads a host's hardware into facts. It does all the hardware I/O, and never judges.
//!
//! Each file in `sources` describes what it reads as a tree of probes. The `probe` module runs
//! them, each at its own pace and under a deadline. Every read goes through [`Root`].

// A source that is missing from `sources::all` fails to compile, as dead code.
#![deny(dead_code)]

mod assemble;
mod dump;
mod events;
mod kernel_log;
mod load;
mod platform;
mod probe;
mod root;
mod smart;
mod snapshot;
mod sources;
mod sys;
mod unread;

use std::collections::HashSet;
use std::time::Duration;

use nodewell_proto::Facts;

pub use dump::{Dump, create_readable};
pub use events::{Event, Events, StallTrigger};
pub use kernel_log::KernelLogReader;
pub use load::{CpuTicks, DiskWork, Volume};
pub use platform::read_platform;
pub use root::{Entry, Root};
pub use smart::dump::{DUMP_DIRECTORY, Dumped, SmartDumper};
pub use snapshot::Snapshot;
pub use sources::host::{boot_id, host_name};
pub use sources::nvml::nvidia_gpus_sleep;
#[cfg(target_env = "gnu")]
pub use sys::resolve_names_without_plugins;

use crate::probe::Schedule;
use crate::sources::workload::XidAttribution;

/// How long one collection waits. What has not answered by then is reported as unread.
pub const DEADLINE: Duration = Duration::from_secs(3);
const SECOND_LOOK_AFTER: Duration = Duration::from_millis(250);

pub struct Collector {
    schedule: Schedule,
    /// The identities of the devices in the last collection.
    devices: HashSet<String>,
    xids: XidAttribution,
}

impl Collector {
    /// `interval` is how often the caller means to collect. It sets the pace of slower sources.
    pub fn new(root: Root, interval: Duration) -> Self {
        Self::with_log(root, interval, None)
    }

    /// With no reader, the kernel's log comes only from its dump.
    pub fn with_log(root: Root, interval: Duration, log: Option<KernelLogReader>) -> Self {
        let probes = sources::all().into_iter().chain(kernel_log::probes(log)).collect();
        let schedule = Schedule::new(root, interval, probes);
        Self { schedule, devices: HashSet::new(), xids: XidAttribution::default() }
    }

    /// Runs the probes that are due, and returns their facts with the latest facts of the others.
    pub fn collect(&mut self) -> Facts {
        let mut facts = assemble::assemble(self.schedule.run(DEADLINE));
        // A device that is being renamed, or bound anew, is in no list for a moment.
        if !self.devices.is_subset(&devices(&facts)) {
            std::thread::sleep(SECOND_LOOK_AFTER);
            self.schedule.rescan();
            facts = assemble::assemble(self.schedule.run(DEADLINE));
        }
        self.devices = devices(&facts);
        sources::nvml::describe_gpus(&mut facts);
        self.xids.attribute(&mut facts);
        facts
    }

    /// Makes the next collection look at every device afresh.
    pub fn rescan(&mut self) {
        self.schedule.rescan();
    }
}

fn devices(facts: &Facts) -> HashSet<String> {
    let gpus = facts.gpus.iter().map(|gpu| &gpu.identity);
    let disks = facts.disks.iter().filter(|disk| !disk.detachable).map(|disk| &disk.identity);
    let links = facts.net_links.iter().filter(|link| !link.detachable).map(|link| &link.identity);
    let cards = facts.pci_devices.iter().map(|card| &card.address);
    gpus.chain(disks).chain(links).chain(cards).cloned().collect()
}
