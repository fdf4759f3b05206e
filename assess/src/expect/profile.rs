//! Writes a host's hardware as a file for `--expect`.

use nodewell_proto::{Disk, Facts, Gpu, GpuRole, NetLink};

use super::devices::width_of;
use crate::words::link_speed;

/// Like machines differ in what the firmware and the kernel keep back.
const MEMORY_SHARE: f64 = 0.97;
/// Makers round one capacity differently: 960 GB, 1000 GB and 1024 GB are all "one terabyte".
const DISK_SHARE: f64 = 0.93;

const HEADING: &str = "\
# What a host like this one must have: `nodewell-agent report --expect THIS_FILE`.
# Sizes leave room for small differences. What often differs between like machines is
# commented out: take the `#` away to insist on it.
version = 1
";

pub fn profile(facts: &Facts) -> String {
    let mut text = HEADING.to_owned();
    let is_all_read = facts.disks.iter().any(|disk| disk.smart.is_some())
        && facts.disks.iter().all(|disk| disk.unread.is_none());
    text +=
        if is_all_read { "require = [\"disk.smart\"]\n" } else { "# require = [\"disk.smart\"]\n" };

    let (host, cpu, ram) = (
        facts.host.clone().unwrap_or_default(),
        facts.cpu.clone().unwrap_or_default(),
        facts.ram.clone().unwrap_or_default(),
    );
    if !host.product.is_empty() {
        text += &Table::new("[host]")
            .optional("model", &host.product)
            .optional("firmware", &host.firmware)
            .0;
    }
    if cpu.threads.is_some() {
        text +=
            &Table::new("[cpu]").value("min_threads", cpu.threads).optional("model", &cpu.model).0;
    }
    if let Some(bytes) = ram.total_bytes {
        text += &Table::new("[memory]").text("min", &with_room(bytes, MEMORY_SHARE, 1024)).0;
    }
    if let Some(bytes) = ram.swap_total_bytes {
        text += &Table::new("[swap]").value("enabled", Some(bytes > 0)).0;
    }
    let gpus = facts
        .gpus
        .iter()
        .filter(|gpu| matches!(gpu.role(), GpuRole::Accelerator | GpuRole::PassedThrough));
    text += &counted("gpu", gpus.map(|gpu| gpu_table(facts, gpu)));
    let fitted = facts.disks.iter().filter(|disk| !disk.detachable);
    text += &counted("disk", fitted.map(|disk| disk_table(facts, disk)));
    text += &counted(
        "net",
        facts.net_links.iter().filter(|link| link.carrier() && !link.wireless).map(net_table),
    );
    text
}

fn gpu_table(facts: &Facts, gpu: &Gpu) -> Table {
    let is_there =
        |node: &Option<nodewell_proto::DeviceNode>| node.as_ref()?.exists.filter(|exists| *exists);
    Table::default()
        .text("driver", &gpu.driver)
        .text("pci_id", &gpu.pci_id)
        .value("render", is_there(&gpu.render_node))
        .value("compute", is_there(&gpu.compute_node))
        .text(
            "min_vram",
            &gpu.vram_total_bytes
                .map(|bytes| with_room(bytes, MEMORY_SHARE, 1024))
                .unwrap_or_default(),
        )
        // A GPU that sleeps has no link to measure.
        .value("# min_pcie_width", width_of(facts, &gpu.pci_address))
        .optional("model", &gpu.model)
        .optional("firmware", &gpu.firmware)
}

fn disk_table(facts: &Facts, disk: &Disk) -> Table {
    Table::default()
        .text("kind", disk.kind().name().unwrap_or_default())
        .text(
            "min_size",
            &disk.size_bytes.map(|bytes| with_room(bytes, DISK_SHARE, 1000)).unwrap_or_default(),
        )
        .value("min_pcie_width", width_of(facts, &disk.pci_address))
        .optional("model", &disk.model)
        .optional("firmware", &disk.firmware)
        .value("# max_power_on_hours", Some(100))
}

fn net_table(link: &NetLink) -> Table {
    Table::default()
        .text("min_speed", &link.speed_mbps.map(link_speed).unwrap_or_default())
        .optional("driver", &link.driver)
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
fn with_room(bytes: u64, share: f64, step: u64) -> String {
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
}
