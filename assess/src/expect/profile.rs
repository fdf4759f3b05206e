//! Writes a host's hardware as a file for `--expect`.

use nodewell_proto::{
    DeviceNode, Disk, DiskProtocol, Facts, Gpu, NetLink, PciDevice, RdmaPort, Smart,
};

use crate::parts::{Link, cards, dimm_count, is_for_work, is_same_card, memory_tolerance};
use crate::settings::Version;
use crate::words::link_speed;

/// Like GPUs differ in what their firmware keeps back.
const VRAM_SHARE: f64 = 0.97;
/// Makers round one capacity differently: 960 GB, 1000 GB and 1024 GB are all "one terabyte".
const DISK_SHARE: f64 = 0.93;
/// A drive may have had a quarter more use than the profiled one, and this much besides. That is
/// room for its maker's tests and a burn-in.
const EXTRA_HOURS: u64 = 500;
const EXTRA_WEAR_PERCENT: u64 = 2;

const HEADING: &str = "\
# What a host like this one must have: `nodewell-agent report --expect THIS_FILE`.
# Sizes leave room for small differences. What often differs between like machines is
# commented out: take the `#` away to insist on it.
";

pub struct Profile {
    pub toml: String,
    /// What could not be read, and so is not asked for.
    pub gaps: Vec<String>,
}

pub fn profile(facts: &Facts) -> Profile {
    let mut text = format!("{HEADING}version = {}\n", Version::NEWEST);
    let fitted: Vec<_> = facts.disks.iter().filter(|disk| !disk.detachable).collect();
    if fitted.iter().any(|disk| disk.protocol() != DiskProtocol::None) {
        text += "require = [\"disk.smart\"]\n";
    }
    text += &host_tables(facts);
    let gpus = facts.gpus.iter().filter(|gpu| is_for_work(gpu.role()));
    text += &counted("gpu", gpus.map(|gpu| gpu_table(facts, gpu)));
    text += &counted("disk", fitted.iter().map(|disk| disk_table(facts, disk, &fitted)));
    let nics = facts.net_links.iter().filter(|link| link.carrier() && !link.wireless);
    text += &counted("net", nics.clone().map(|link| net_table(facts, link)));
    let ports = facts.rdma_ports.iter().filter(|port| port.state == "ACTIVE");
    text += &counted("rdma", ports.clone().map(|port| rdma_table(facts, port)));
    // A card with a port in use is not asked for, so it may come from another maker. But it is
    // counted if an unused card has the same driver, or it could pass for that one.
    let in_use: Vec<_> =
        nics.map(|it| &it.identity).chain(ports.map(|it| &it.pci_address)).collect();
    let is_idle =
        |card: &&PciDevice| !in_use.iter().any(|place| is_same_card(place, &card.address));
    let is_wanted =
        |card: &&PciDevice| cards(facts).filter(is_idle).any(|it| it.driver == card.driver);
    text += &counted("card", cards(facts).filter(is_wanted).map(|card| card_table(facts, card)));
    Profile { toml: text, gaps: gaps(facts, &fitted) }
}

fn gaps(facts: &Facts, fitted: &[&Disk]) -> Vec<String> {
    let unread =
        fitted.iter().filter(|disk| disk.protocol() != DiskProtocol::None && disk.smart.is_none());
    let unread = unread.map(|disk| {
        let why = disk.unread.as_ref().map_or("", |why| &why.detail);
        format!(
            "SMART of {} could not be read ({why}). The file requires it, but cannot limit this \
             drive's age. Run `profile` as root.",
            disk.name
        )
    });
    let gpus = facts.gpus.iter().filter(|gpu| is_for_work(gpu.role())).map(|gpu| &gpu.pci_address);
    let others =
        fitted.iter().map(|disk| &disk.pci_address).chain(cards(facts).map(|card| &card.address));
    let asleep =
        gpus.chain(others).filter(|address| Link::of(facts, address).is_asleep).map(|address| {
            format!(
                "{address} sleeps, so the file asks nothing of its link. To wake it, write `on` to \
             /sys/bus/pci/devices/{address}/power/control."
            )
        });
    unread.chain(asleep).collect()
}

fn host_tables(facts: &Facts) -> String {
    let mut text = String::new();
    if let Some(host) = facts.host.as_ref().filter(|host| !host.product.is_empty()) {
        text += &Table::new("[host]")
            .optional("model", &host.product)
            .optional("firmware", &host.firmware)
            .0;
    }
    if let Some(cpu) = facts.cpu.as_ref().filter(|cpu| cpu.threads.is_some()) {
        text +=
            &Table::new("[cpu]").value("min_threads", cpu.threads).optional("model", &cpu.model).0;
    }
    let ram = facts.ram.clone().unwrap_or_default();
    if let Some(bytes) = ram.total_bytes {
        let hundredths = (bytes - memory_tolerance(facts, bytes)) / ((1 << 30) / 100 + 1);
        let least = format!("{}GiB", hundredths as f64 / 100.0);
        text += &Table::new("[memory]").text("min", &least).value("min_dimms", dimm_count(facts)).0;
    }
    if let Some(bytes) = ram.swap_total_bytes {
        text += &Table::new("[swap]").value("enabled", Some(bytes > 0)).0;
    }
    text
}

fn gpu_table(facts: &Facts, gpu: &Gpu) -> Table {
    let is_there = |node: &Option<DeviceNode>| node.as_ref()?.exists.filter(|exists| *exists);
    Table::default()
        .text("driver", &gpu.driver)
        .text("pci_id", &gpu.pci_id)
        .value("render", is_there(&gpu.render_node))
        .value("compute", is_there(&gpu.compute_node))
        .text("min_vram", &share_of(gpu.vram_total_bytes, VRAM_SHARE, 1024))
        .pcie(facts, &gpu.pci_address)
        .optional("model", &gpu.model)
        .optional("firmware", &gpu.firmware)
}

fn disk_table(facts: &Facts, disk: &Disk, all: &[&Disk]) -> Table {
    // Drives of one model share their limits, which go by the oldest.
    let limit = |key: &str, of: fn(&Smart) -> Option<u64>, extra: u64| {
        disk.smart.as_ref().and_then(of)?;
        let most = all
            .iter()
            .filter(|it| it.model == disk.model)
            .filter_map(|it| of(it.smart.as_ref()?))
            .max()?;
        Some(format!("{key} = {}", most + most / 4 + extra))
    };
    let limits = [
        limit("max_power_on_hours", |it| it.power_on_hours, EXTRA_HOURS),
        limit("max_percentage_used", |it| it.percentage_used.map(Into::into), EXTRA_WEAR_PERCENT),
    ];
    let limits = limits.into_iter().flatten().collect::<Vec<_>>().join(", ");
    Table::default()
        .text("kind", disk.kind().name().unwrap_or_default())
        .text("min_size", &share_of(disk.size_bytes, DISK_SHARE, 1000))
        .pcie(facts, &disk.pci_address)
        .value("at_delivery", (!limits.is_empty()).then(|| format!("{{ {limits} }}")))
        .optional("model", &disk.model)
        .optional("firmware", &disk.firmware)
}

fn net_table(facts: &Facts, link: &NetLink) -> Table {
    Table::default()
        .text("min_speed", &link.speed_mbps.map(link_speed).unwrap_or_default())
        .pcie(facts, &link.identity)
        .optional("driver", &link.driver)
}

fn rdma_table(facts: &Facts, port: &RdmaPort) -> Table {
    Table::default()
        .text("link_layer", &port.link_layer)
        .text("min_speed", &port.rate_mbps.map(link_speed).unwrap_or_default())
        .pcie(facts, &port.pci_address)
        .optional("firmware", &port.firmware)
}

fn card_table(facts: &Facts, card: &PciDevice) -> Table {
    Table::default()
        .text("driver", &card.driver)
        .pcie(facts, &card.address)
        .optional("pci_id", &card.pci_id)
}

/// One table for each group of like devices.
fn counted(name: &str, tables: impl Iterator<Item = Table>) -> String {
    let mut groups: Vec<(Table, usize)> = Vec::new();
    for table in tables {
        match groups.iter_mut().find(|(known, _)| *known == table) {
            Some((_, count)) => *count += 1,
            None => groups.push((table, 1)),
        }
    }
    groups
        .iter()
        .map(|(table, count)| format!("\n[[{name}]]\ncount = {count}\n{}", table.0))
        .collect()
}

/// A share of a size, rounded down to the largest unit that leaves it two digits.
fn share_of(bytes: Option<u64>, share: f64, step: u64) -> String {
    let Some(bytes) = bytes else { return String::new() };
    let units = if step == 1024 {
        ["B", "KiB", "MiB", "GiB", "TiB"]
    } else {
        ["B", "kB", "MB", "GB", "TB"]
    };
    let (mut number, mut unit) = ((bytes as f64 * share) as u64, 0);
    while number / step >= 20 && unit + 1 < units.len() {
        (number, unit) = (number / step, unit + 1);
    }
    format!("{number}{}", units[unit])
}

#[derive(Default, PartialEq)]
struct Table(String);

impl Table {
    fn new(heading: &str) -> Self {
        Self(format!("\n{heading}\n"))
    }

    fn value(mut self, key: &str, value: Option<impl std::fmt::Display>) -> Self {
        if let Some(value) = value {
            self.0 += &format!("{key} = {value}\n");
        }
        self
    }

    /// The collector leaves no control characters in a string.
    fn text(self, key: &str, text: &str) -> Self {
        let quoted = format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
        self.value(key, (!text.is_empty()).then_some(quoted))
    }

    fn optional(self, key: &str, text: &str) -> Self {
        self.text(&format!("# {key}"), text)
    }

    fn pcie(self, facts: &Facts, place: &str) -> Self {
        let link = Link::of(facts, place);
        self.value("min_pcie_width", link.width).value("min_pcie_gen", link.generation)
    }
}
