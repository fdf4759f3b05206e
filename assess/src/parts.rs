//! A host's parts, as an order or a delivery note lists them.

use std::fmt;

use nodewell_proto::{Facts, GpuRole, Obstacle, PciDevice, PciLink};

use crate::words::{binary_size, count, decimal_size, link_speed};

/// The speed of each generation of PCI Express, in GT/s.
const GENERATIONS: [f64; 7] = [2.5, 5.0, 8.0, 16.0, 32.0, 64.0, 128.0];
/// A GPU that is this busy has no reason to slow its link.
const BUSY_PERCENT: u32 = 50;

/// A text that the host does not show is empty.
#[derive(Clone, Debug, Default)]
pub struct Part {
    pub kind: &'static str,
    pub name: String,
    pub model: String,
    pub size: String,
    pub serial: String,
    pub firmware: String,
    pub link: String,
}

pub fn parts(facts: &Facts) -> Vec<Part> {
    let pcie = |address: &str| Link::of(facts, address).to_string();
    let host = facts.host.iter().map(|host| Part {
        kind: "Machine",
        model: format!("{} {}", host.vendor, host.product).trim().to_owned(),
        serial: host.serial.clone(),
        firmware: host.firmware.clone(),
        ..Part::default()
    });
    let cpu = facts.cpu.iter().map(|cpu| Part {
        kind: "CPU",
        model: cpu.model.clone(),
        size: cpu.threads.map(|threads| count(threads.into(), "thread")).unwrap_or_default(),
        ..Part::default()
    });
    let dimms = facts.dimms.iter().filter(|dimm| dimm.unread.is_none()).map(|dimm| Part {
        kind: if dimm.rank { "DIMM rank" } else { "DIMM" },
        name: dimm.label.clone(),
        model: dimm.r#type.clone(),
        size: dimm.size_bytes.map(binary_size).unwrap_or_default(),
        ..Part::default()
    });
    let gpus = facts.gpus.iter().filter(|gpu| is_for_work(gpu.role())).map(|gpu| Part {
        kind: "GPU",
        name: gpu.name.clone(),
        model: gpu.model.clone(),
        size: gpu.vram_total_bytes.map(binary_size).unwrap_or_default(),
        serial: gpu.serial.clone(),
        firmware: gpu.firmware.clone(),
        link: pcie(&gpu.pci_address),
    });
    let disks = facts.disks.iter().filter(|disk| !disk.detachable).map(|disk| Part {
        kind: "Drive",
        name: disk.name.clone(),
        model: disk.model.clone(),
        size: disk.size_bytes.map(decimal_size).unwrap_or_default(),
        serial: disk.serial.clone(),
        firmware: disk.firmware.clone(),
        link: pcie(&disk.pci_address),
    });
    let port = |speed: Option<u64>, address: &str| {
        let links = [speed.map_or("no link".to_owned(), link_speed), pcie(address)];
        links.join(", ").trim_end_matches(", ").to_owned()
    };
    let nics = facts.net_links.iter().map(|nic| Part {
        kind: "Network port",
        name: nic.name.clone(),
        model: nic.driver.clone(),
        serial: nic.mac_address.clone(),
        link: if nic.carrier() && nic.speed_mbps.is_none() {
            pcie(&nic.identity)
        } else {
            port(nic.speed_mbps, &nic.identity)
        },
        ..Part::default()
    });
    let rdma = facts.rdma_ports.iter().map(|it| Part {
        kind: "RDMA port",
        name: it.name.clone(),
        model: format!("{} {}", it.link_layer, it.model).trim().to_owned(),
        serial: it.guid.clone(),
        firmware: it.firmware.clone(),
        link: port(it.rate_mbps.filter(|_| it.state == "ACTIVE"), &it.pci_address),
        ..Part::default()
    });
    let places = facts
        .net_links
        .iter()
        .map(|it| &it.identity)
        .chain(facts.rdma_ports.iter().map(|it| &it.pci_address));
    let has_no_port =
        |card: &&PciDevice| !places.clone().any(|place| is_same_card(place, &card.address));
    let cards = cards(facts).filter(has_no_port).map(|card| Part {
        kind: "Card",
        name: card.address.clone(),
        model: format!("{} {}", card.driver, card.pci_id).trim().to_owned(),
        link: pcie(&card.address),
        ..Part::default()
    });
    host.chain(cpu)
        .chain(dimms)
        .chain(gpus)
        .chain(disks)
        .chain(nics)
        .chain(rdma)
        .chain(cards)
        .collect()
}

pub fn is_for_work(role: GpuRole) -> bool {
    matches!(role, GpuRole::Accelerator | GpuRole::PassedThrough)
}

/// Storage adapters and network cards that have a link of their own.
pub(crate) fn cards(facts: &Facts) -> impl Iterator<Item = &PciDevice> {
    facts.pci_devices.iter().filter(|card| {
        let is_adapter = matches!(card.class, 0x0100..=0x0107 | 0x0200..=0x0207 | 0x0c04 | 0x0c06);
        is_adapter
            && !card.removable
            && facts.pci_links.iter().any(|link| link.address == card.address)
    })
}

/// Each place starts with a PCI address, whose last digit is the function.
pub(crate) fn is_same_card(place: &str, other: &str) -> bool {
    place.split('.').next() == other.split('.').next()
}

/// None where the kernel shows no modules, or only their ranks.
pub(crate) fn dimm_count(facts: &Facts) -> Option<u32> {
    let dimms = facts.dimms.iter().filter(|dimm| !dimm.rank && dimm.unread.is_none());
    u32::try_from(dimms.count()).ok().filter(|count| *count > 0)
}

/// Like machines differ in what the firmware and the kernel keep back, by less than one DIMM.
pub(crate) fn memory_tolerance(facts: &Facts, total_bytes: u64) -> u64 {
    let guessed = (total_bytes / 100).max(3 << 30).min(total_bytes / 100 * 3);
    let smallest =
        facts.dimms.iter().filter(|dimm| !dimm.rank).filter_map(|dimm| dimm.size_bytes).min();
    smallest.map_or(guessed, |dimm| guessed.min(dimm / 4 * 3))
}

/// The path from a device to the CPU, which is as narrow and as slow as its worst link.
#[derive(Clone, Copy, Default)]
pub(crate) struct Link {
    pub width: Option<u32>,
    pub generation: Option<u32>,
    pub is_asleep: bool,
}

impl Link {
    /// `place` starts with a PCI address. The functions of a card share the link of its first.
    pub fn of(facts: &Facts, place: &str) -> Self {
        let Some((slot, _)) = place.split_once('.') else { return Self::default() };
        let find = |address: &str| facts.pci_links.iter().find(|link| link.address == address);
        let chain = std::iter::successors(find(&format!("{slot}.0")), |link| find(&link.upstream));
        let chain: Vec<_> = chain.take(facts.pci_links.len()).collect();
        // An idle GPU slows its link, so the highest speed that both ends support is used instead.
        let mut gpus = facts.gpus.iter().filter(|gpu| gpu.pci_address == place);
        let is_idle = gpus.any(|gpu| gpu.busy_percent < Some(BUSY_PERCENT));
        let generation = |link: &PciLink| {
            let speeds = if is_idle {
                [link.max_gigatransfers, link.port_max_gigatransfers]
            } else {
                [link.gigatransfers, None]
            };
            let speed = speeds.into_iter().flatten().reduce(f64::min)?;
            (1..).zip(GENERATIONS).find(|(_, own)| *own == speed).map(|(generation, _)| generation)
        };
        Self {
            width: chain.iter().map(|link| width(link)).min().flatten(),
            generation: chain.iter().map(|link| generation(link)).min().flatten(),
            is_asleep: chain.iter().any(|link| {
                link.unread.as_ref().is_some_and(|why| why.obstacle() == Obstacle::Asleep)
            }),
        }
    }
}

/// For a device that gives up lanes when idle, the lanes that it takes when busy.
fn width(link: &PciLink) -> Option<u32> {
    let is_resting = link.scales_width && link.gigatransfers < link.max_gigatransfers;
    if is_resting {
        link.max_width.into_iter().chain(link.port_max_width).min()
    } else {
        link.width
    }
}

impl fmt::Display for Link {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (self.generation, self.width) {
            (Some(generation), Some(width)) => write!(formatter, "PCIe Gen{generation} x{width}"),
            (None, Some(width)) => write!(formatter, "PCIe x{width}"),
            (_, None) => Ok(()),
        }
    }
}
