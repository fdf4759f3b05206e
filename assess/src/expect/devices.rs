//! The lines that ask for a number of devices. Each device counts for one line only.

use nodewell_proto::{self as facts, CheckId, DiskKind, Facts, GpuRole, Grade};

use super::{Disk, Expectations, Gpu, Net, Term, Terms, is_model, is_named};
use crate::context::Context;
use crate::words::{binary_size, count, decimal_size, link_speed};

/// How many of the devices that fall short are named.
const MAX_NAMED: usize = 6;

/// One line of the file, held against each device of its kind.
struct Line {
    count: usize,
    wanted: String,
    /// None for a device that the line cannot mean.
    by_device: Vec<Option<Terms>>,
}

pub(super) fn grade(context: &mut Context, expectations: &Expectations) {
    let facts = context.facts;
    let gpus = lines(
        &expectations.gpu,
        &facts.gpus,
        |it| it.count,
        |line, gpu| gpu_terms(facts, line, gpu),
    );
    judge(
        context,
        CheckId::ExpectGpu,
        "GPU",
        &gpus,
        facts.gpus.iter().map(|gpu| &*gpu.name).collect(),
    );
    let disks = lines(
        &expectations.disk,
        &facts.disks,
        |it| it.count,
        |line, disk| Some(disk_terms(facts, line, disk)),
    );
    judge(
        context,
        CheckId::ExpectDisk,
        "disk",
        &disks,
        facts.disks.iter().map(|disk| &*disk.name).collect(),
    );
    let links = lines(
        &expectations.net,
        &facts.net_links,
        |it| it.count,
        |line, link| Some(net_terms(line, link)),
    );
    judge(
        context,
        CheckId::ExpectNet,
        "network link",
        &links,
        facts.net_links.iter().map(|link| &*link.name).collect(),
    );
}

fn lines<L, D: Default>(
    lines: &[L],
    devices: &[D],
    count: fn(&L) -> Option<u16>,
    terms: impl Fn(&L, &D) -> Option<Terms>,
) -> Vec<Line> {
    let line = |line| Line {
        count: count(line).unwrap_or(1).into(),
        wanted: terms(line, &D::default()).unwrap_or_default().wanted(),
        by_device: devices.iter().map(|device| terms(line, device)).collect(),
    };
    lines.iter().map(line).collect()
}

fn gpu_terms(facts: &Facts, line: &Gpu, gpu: &facts::Gpu) -> Option<Terms> {
    // A BMC must not pass for a GPU, unless the line asks for it by name.
    let is_asked_for = line.driver.is_some() || line.pci_id.is_some() || line.model.is_some();
    if matches!(gpu.role(), GpuRole::DisplayOnly | GpuRole::Software) && !is_asked_for {
        return None;
    }
    let exists =
        |node: &Option<facts::DeviceNode>| node.as_ref().map_or(Some(false), |node| node.exists);
    let mut terms = Terms::default();
    terms.text("driver", line.driver.as_deref(), &gpu.driver, is_named);
    terms.text("model", line.model.as_deref(), &gpu.model, is_model);
    terms.text("PCI id", line.pci_id.as_deref(), &gpu.pci_id, is_named);
    terms.text("firmware", line.firmware.as_deref(), &gpu.firmware, is_named);
    terms.flag("render node", line.render, exists(&gpu.render_node));
    terms.flag("compute node", line.compute, exists(&gpu.compute_node));
    terms.at_least("VRAM", line.min_vram.map(|size| size.0), gpu.vram_total_bytes, |it| {
        format!("{} of VRAM", binary_size(it))
    });
    pcie_width(&mut terms, facts, line.min_pcie_width, &gpu.pci_address);
    Some(terms)
}

fn disk_terms(facts: &Facts, line: &Disk, disk: &facts::Disk) -> Terms {
    let mut terms = Terms::default();
    terms.text(
        "kind",
        line.kind.and_then(DiskKind::name),
        disk.kind().name().unwrap_or_default(),
        is_named,
    );
    terms.at_least("size", line.min_size.map(|size| size.0), disk.size_bytes, decimal_size);
    terms.text("model", line.model.as_deref(), &disk.model, is_model);
    terms.text("firmware", line.firmware.as_deref(), &disk.firmware, is_named);
    pcie_width(&mut terms, facts, line.min_pcie_width, &disk.pci_address);
    if let Some(most) = line.max_power_on_hours {
        let hours = disk.smart.as_ref().and_then(|smart| smart.power_on_hours);
        terms.0.push(Term {
            wanted: format!("at most {}", count(most, "power-on hour")),
            found: hours.map_or("power-on hours unknown without SMART".to_owned(), |it| {
                count(it, "power-on hour")
            }),
            is_met: hours.is_some_and(|hours| hours <= most),
        });
    }
    terms
}

fn net_terms(line: &Net, link: &facts::NetLink) -> Terms {
    let mut terms = Terms::default();
    terms.flag("carrier", Some(true), Some(link.carrier()));
    terms.text("driver", line.driver.as_deref(), &link.driver, is_named);
    terms.at_least("speed", line.min_speed.map(|speed| speed.0), link.speed_mbps, link_speed);
    terms
}

fn pcie_width(terms: &mut Terms, facts: &Facts, wanted: Option<u32>, address: &str) {
    terms.at_least(
        "PCIe width",
        wanted.map(Into::into),
        width_of(facts, address).map(Into::into),
        |it| format!("PCIe x{it}"),
    );
}

/// For a device that gives up lanes when idle, the lanes that it takes when busy.
pub(super) fn width_of(facts: &Facts, address: &str) -> Option<u32> {
    let link = facts.pci_links.iter().find(|link| link.address == address)?;
    let is_resting = link.scales_width && link.gigatransfers < link.max_gigatransfers;
    if is_resting {
        link.max_width.into_iter().chain(link.port_max_width).min()
    } else {
        link.width
    }
}

impl Line {
    fn accepts(&self, device: usize) -> bool {
        self.by_device[device].as_ref().is_some_and(Terms::are_met)
    }
}

fn judge(context: &mut Context, id: CheckId, noun: &str, lines: &[Line], names: Vec<&str>) {
    let owners = assign(lines, names.len());
    for (position, line) in lines.iter().enumerate() {
        let devices = 0..names.len();
        // A count of zero forbids what the line describes.
        let is_counted = |device: &usize| {
            if line.count == 0 { line.accepts(*device) } else { owners[*device] == Some(position) }
        };
        let (counted, others): (Vec<_>, Vec<_>) = devices.partition(is_counted);
        let mut wanted = count(line.count as u64, noun);
        if !line.wanted.is_empty() {
            wanted = format!("{wanted} with {}", line.wanted);
        }
        let counted_names =
            counted.iter().map(|device| names[*device]).collect::<Vec<_>>().join(", ");
        let mut found = if counted.is_empty() {
            "none".to_owned()
        } else {
            format!("{} ({counted_names})", counted.len())
        };

        let number = format!("#{}", position + 1);
        let mut check = context.check(id, &number, &number);
        check.note("expected", &*wanted);
        check.measure("found", &*found);
        if counted.len() != line.count {
            let shortfall = |device: &usize| {
                let terms = line.by_device[*device].as_ref()?;
                let why = if terms.are_met() {
                    "counts for another line".to_owned()
                } else {
                    format!("has {}", terms.found())
                };
                Some(format!("; {} {why}", names[*device]))
            };
            found.extend(
                others.iter().filter(|_| line.count > 0).filter_map(shortfall).take(MAX_NAMED),
            );
            let advice = "Compare the machine with its order. Reseat or replace what is missing \
                or different, or correct the file.";
            check.fault(Grade::Fail, "found", format!("expected {wanted}; found {found}"), advice);
        }
        check.finish(if counted.is_empty() {
            wanted
        } else {
            format!("{wanted}: {counted_names}")
        });
    }
}

/// For each device, the line that it counts for, so that as many as possible are counted.
fn assign(lines: &[Line], devices: usize) -> Vec<Option<usize>> {
    /// Finds `line` one more device, if need be by finding its holder another.
    fn claim(
        lines: &[Line],
        line: usize,
        owners: &mut [Option<usize>],
        tried: &mut [bool],
    ) -> bool {
        let mut candidates: Vec<_> =
            (0..owners.len()).filter(|device| lines[line].accepts(*device)).collect();
        candidates.sort_by_key(|device| owners[*device].is_some());
        for device in candidates {
            if owners[device] != Some(line)
                && !std::mem::replace(&mut tried[device], true)
                && owners[device].is_none_or(|holder| claim(lines, holder, owners, tried))
            {
                owners[device] = Some(line);
                return true;
            }
        }
        false
    }

    let mut owners = vec![None; devices];
    for (position, line) in lines.iter().enumerate() {
        for _ in 0..line.count.min(devices) {
            claim(lines, position, &mut owners, &mut vec![false; devices]);
        }
    }
    owners
}
