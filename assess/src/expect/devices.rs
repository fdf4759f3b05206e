//! What a line asks of each kind of device.

use nodewell_proto::{self as facts, CheckId, DiskKind, Facts};

use super::counting::{Line, judge};
use super::file::{Age, Card, Disk, Expectations, Gpu, Net, Rdma};
use super::terms::{Terms, is_model, is_named};
use crate::context::Context;
use crate::parts::{Link, cards, is_for_work};
use crate::words::{binary_size, count, decimal_size, link_speed};

pub(super) fn grade(context: &mut Context, file: &Expectations) {
    let facts = context.facts;
    let host = Host { facts, is_delivery: file.is_delivery };

    let lines =
        file.gpu.iter().map(|line| Line::new(line.count, &facts.gpus, |it| host.gpu(line, it)));
    judge(
        context,
        CheckId::ExpectGpu,
        "GPU",
        lines.collect(),
        facts.gpus.iter().map(|it| &*it.name).collect(),
    );

    let lines = file
        .disk
        .iter()
        .map(|line| Line::new(line.count, &facts.disks, |it| Some(host.disk(line, it))));
    judge(
        context,
        CheckId::ExpectDisk,
        "disk",
        lines.collect(),
        facts.disks.iter().map(|it| &*it.name).collect(),
    );

    let links = &facts.net_links;
    let lines =
        file.net.iter().map(|line| Line::new(line.count, links, |it| Some(host.net(line, it))));
    judge(
        context,
        CheckId::ExpectNet,
        "network link",
        lines.collect(),
        links.iter().map(|it| &*it.name).collect(),
    );

    let ports = &facts.rdma_ports;
    let lines =
        file.rdma.iter().map(|line| Line::new(line.count, ports, |it| Some(host.rdma(line, it))));
    judge(
        context,
        CheckId::ExpectRdma,
        "RDMA port",
        lines.collect(),
        ports.iter().map(|it| &*it.name).collect(),
    );

    if !file.card.is_empty() {
        let cards: Vec<_> = cards(facts).cloned().collect();
        let lines = file
            .card
            .iter()
            .map(|line| Line::new(line.count, &cards, |it| Some(host.card(line, it))));
        judge(
            context,
            CheckId::ExpectCard,
            "card",
            lines.collect(),
            cards.iter().map(|it| &*it.address).collect(),
        );
    }
}

struct Host<'a> {
    facts: &'a Facts,
    is_delivery: bool,
}

impl Host<'_> {
    fn gpu(&self, line: &Gpu, gpu: &facts::Gpu) -> Option<Terms> {
        // A BMC must not pass for a GPU, unless the line asks for it by name.
        let is_asked_for = line.driver.is_some() || line.pci_id.is_some() || line.model.is_some();
        if !is_for_work(gpu.role()) && !is_asked_for {
            return None;
        }
        let exists = |node: &Option<facts::DeviceNode>| {
            node.as_ref().map_or(Some(false), |node| node.exists)
        };
        let mut terms = Terms::default();
        terms.text("driver", line.driver.as_deref(), &gpu.driver, is_named);
        terms.text("model", line.model.as_deref(), &gpu.model, is_model);
        terms.text("PCI id", line.pci_id.as_deref(), &gpu.pci_id, is_named);
        terms.text("firmware", line.firmware.as_deref(), &gpu.firmware, is_named);
        terms.flag("render node", line.render, exists(&gpu.render_node));
        terms.flag("compute node", line.compute, exists(&gpu.compute_node));
        terms.at_least(
            "VRAM unknown",
            line.min_vram.map(|size| size.0),
            gpu.vram_total_bytes,
            |it| format!("{} of VRAM", binary_size(it)),
        );
        self.pcie(&mut terms, line.min_pcie_width, line.min_pcie_gen, &gpu.pci_address);
        Some(terms)
    }

    fn disk(&self, line: &Disk, disk: &facts::Disk) -> Terms {
        let mut terms = Terms::default();
        let kind = disk.kind().name().unwrap_or_default();
        terms.text("kind", line.kind.and_then(DiskKind::name), kind, is_named);
        terms.at_least(
            "size unknown",
            line.min_size.map(|size| size.0),
            disk.size_bytes,
            decimal_size,
        );
        terms.text("model", line.model.as_deref(), &disk.model, is_model);
        terms.text("firmware", line.firmware.as_deref(), &disk.firmware, is_named);
        self.pcie(&mut terms, line.min_pcie_width, line.min_pcie_gen, &disk.pci_address);
        let Disk { max_power_on_hours, max_percentage_used, .. } = *line;
        let always = Age { max_power_on_hours, max_percentage_used };
        for age in [always].into_iter().chain(line.at_delivery.filter(|_| self.is_delivery)) {
            let smart = disk.smart.as_ref();
            let unknown =
                |what| if smart.is_some() { what } else { "its age unknown without SMART" };
            let hours = smart.and_then(|smart| smart.power_on_hours);
            terms.at_most(unknown("power-on hours unknown"), age.max_power_on_hours, hours, |it| {
                count(it, "power-on hour")
            });
            let used = smart.and_then(|smart| smart.percentage_used);
            terms.at_most(unknown("wear unknown"), age.max_percentage_used, used, |it| {
                format!("{it}% wear")
            });
        }
        terms
    }

    fn net(&self, line: &Net, link: &facts::NetLink) -> Terms {
        let mut terms = Terms::default();
        terms.flag("carrier", Some(true), Some(link.carrier()));
        terms.text("driver", line.driver.as_deref(), &link.driver, is_named);
        terms.at_least(
            "speed unknown",
            line.min_speed.map(|speed| speed.0),
            link.speed_mbps,
            link_speed,
        );
        self.pcie(&mut terms, line.min_pcie_width, line.min_pcie_gen, &link.identity);
        terms
    }

    fn rdma(&self, line: &Rdma, port: &facts::RdmaPort) -> Terms {
        let mut terms = Terms::default();
        terms.text("state", Some("ACTIVE"), &port.state, is_named);
        terms.text("link layer", line.link_layer.as_deref(), &port.link_layer, is_named);
        terms.text("firmware", line.firmware.as_deref(), &port.firmware, is_named);
        terms.at_least(
            "speed unknown",
            line.min_speed.map(|speed| speed.0),
            port.rate_mbps,
            link_speed,
        );
        self.pcie(&mut terms, line.min_pcie_width, line.min_pcie_gen, &port.pci_address);
        terms
    }

    fn card(&self, line: &Card, card: &facts::PciDevice) -> Terms {
        let mut terms = Terms::default();
        terms.text("driver", line.driver.as_deref(), &card.driver, is_named);
        terms.text("PCI id", line.pci_id.as_deref(), &card.pci_id, is_named);
        self.pcie(&mut terms, line.min_pcie_width, line.min_pcie_gen, &card.address);
        terms
    }

    fn pcie(&self, terms: &mut Terms, width: Option<u32>, generation: Option<u32>, place: &str) {
        let link = Link::of(self.facts, place);
        if link.is_asleep && !self.is_delivery {
            return;
        }
        let unknown = if link.is_asleep {
            "its link unknown while it sleeps"
        } else {
            "its PCIe link unknown"
        };
        terms.at_least(unknown, width, link.width, |it| format!("PCIe x{it}"));
        terms.at_least(unknown, generation, link.generation, |it| format!("PCIe Gen{it}"));
    }
}
