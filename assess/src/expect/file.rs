//! The keys of the file that `--expect` takes.

use nodewell_proto::{CheckId, DiskKind};
use serde::{Deserialize, Deserializer, de};

use crate::settings::{Size, Speed, Version};

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct Expectations {
    version: Version,
    /// Checks that must be measured.
    pub(super) require: Vec<CheckId>,
    pub(super) host: Option<Host>,
    pub(super) cpu: Option<Cpu>,
    pub(super) memory: Option<Memory>,
    pub(super) swap: Option<Swap>,
    pub(super) gpu: Vec<Gpu>,
    pub(super) disk: Vec<Disk>,
    pub(super) net: Vec<Net>,
    pub(super) rdma: Vec<Rdma>,
    pub(super) card: Vec<Card>,
    /// The host is a new machine that is graded once. A host in service ages, and its devices may
    /// sleep.
    #[serde(skip)]
    pub(crate) is_delivery: bool,
}

impl Expectations {
    pub fn is_empty(&self) -> bool {
        *self == Self { is_delivery: self.is_delivery, ..Self::default() }
    }
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub(super) struct Host {
    pub model: Option<String>,
    pub firmware: Option<String>,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub(super) struct Cpu {
    pub min_threads: Option<u32>,
    pub model: Option<String>,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub(super) struct Memory {
    pub min: Option<Size>,
    pub min_dimms: Option<u32>,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub(super) struct Swap {
    pub enabled: bool,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub(super) struct Gpu {
    pub count: Option<u16>,
    pub driver: Option<String>,
    pub render: Option<bool>,
    pub compute: Option<bool>,
    pub model: Option<String>,
    pub pci_id: Option<String>,
    pub firmware: Option<String>,
    pub min_vram: Option<Size>,
    pub min_pcie_width: Option<u32>,
    pub min_pcie_gen: Option<u32>,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub(super) struct Disk {
    pub count: Option<u16>,
    #[serde(default, deserialize_with = "disk_kind")]
    pub kind: Option<DiskKind>,
    pub min_size: Option<Size>,
    pub model: Option<String>,
    pub firmware: Option<String>,
    pub min_pcie_width: Option<u32>,
    pub min_pcie_gen: Option<u32>,
    pub max_power_on_hours: Option<u64>,
    pub max_percentage_used: Option<u32>,
    pub at_delivery: Option<Age>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub(super) struct Age {
    pub max_power_on_hours: Option<u64>,
    pub max_percentage_used: Option<u32>,
}

fn disk_kind<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<DiskKind>, D::Error> {
    let name = String::deserialize(deserializer)?;
    let unknown = || de::Error::unknown_variant(&name, &["nvme", "ssd", "hdd"]);
    DiskKind::from_name(&name).ok_or_else(unknown).map(Some)
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub(super) struct Net {
    pub count: Option<u16>,
    pub driver: Option<String>,
    pub min_speed: Option<Speed>,
    pub min_pcie_width: Option<u32>,
    pub min_pcie_gen: Option<u32>,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub(super) struct Rdma {
    pub count: Option<u16>,
    pub link_layer: Option<String>,
    pub firmware: Option<String>,
    pub min_speed: Option<Speed>,
    pub min_pcie_width: Option<u32>,
    pub min_pcie_gen: Option<u32>,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub(super) struct Card {
    pub count: Option<u16>,
    pub driver: Option<String>,
    pub pci_id: Option<String>,
    pub min_pcie_width: Option<u32>,
    pub min_pcie_gen: Option<u32>,
}
