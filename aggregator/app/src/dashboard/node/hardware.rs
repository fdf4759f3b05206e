//! What a node is made of.

use bytesize::ByteSize;
use maud::{Markup, html};
use nodewell_proto::Facts;

use crate::dashboard::chart::Unit;
use crate::dashboard::url;

/// A kind of part, its name, and what else is known of it.
type Part = (&'static str, String, Vec<Option<String>>);

pub fn card(node: &str, facts: &Facts) -> Markup {
    let mut parts = parts(facts);
    for (_, name, details) in &mut parts {
        details.retain(|detail| detail.as_ref().is_some_and(|it| !it.trim().is_empty()));
        if name.trim().is_empty() && !details.is_empty() {
            *name = details.remove(0).unwrap_or_default();
        }
    }
    parts.retain(|(_, name, _)| !name.trim().is_empty());
    html! {
        section.card #hardware {
            header { h2 { "Hardware" } a href=(url::with_query("/parts", &[("node", node)])) { "Parts, past and present" } }
            @if parts.is_empty() { ul.rows { li.muted { "The agent could not read any hardware." } } }
            dl.facts {
                @for (kind, name, details) in parts {
                    div {
                        dt { (kind) }
                        dd { (name) small { (details.into_iter().flatten().collect::<Vec<_>>().join(" · ")) } }
                    }
                }
            }
        }
    }
}

fn parts(facts: &Facts) -> Vec<Part> {
    let text = |text: &String| Some(text.clone());
    let labelled = |label: &str, text: &str| (!text.is_empty()).then(|| format!("{label} {text}"));
    let size = |bytes: Option<u64>| bytes.map(|bytes| Unit::Bytes.show(bytes as f64));
    let mut parts = Vec::new();
    if let Some(host) = &facts.host {
        let machine = format!("{} {}", host.vendor, host.product);
        parts.push(("Machine", machine, vec![labelled("firmware", &host.firmware)]));
        let uptime = facts.uptime_seconds.map(|seconds| match seconds / 3_600 {
            hours @ ..48 => format!("up {hours} h"),
            hours => format!("up {} days", hours / 24),
        });
        parts.push(("System", host.os.clone(), vec![labelled("Linux", &host.kernel), uptime]));
    }
    if let Some(cpu) = &facts.cpu {
        let threads = cpu.threads.map(|threads| format!("{threads} threads"));
        let is_virtual = cpu.hypervisor.then(|| "virtual".to_owned());
        parts.push(("CPU", cpu.model.clone(), vec![threads, is_virtual]));
    }
    if let Some(ram) = &facts.ram {
        let swap = size(ram.swap_total_bytes.filter(|&bytes| bytes > 0));
        let swap = swap.map(|size| format!("{size} swap"));
        parts.push(("Memory", size(ram.total_bytes).unwrap_or_default(), vec![swap]));
    }
    for gpu in &facts.gpus {
        let driver = Some(format!("{} {}", gpu.driver, gpu.driver_version).trim().to_owned());
        let details = [text(&gpu.name), driver, size(gpu.vram_total_bytes), text(&gpu.pci_address)];
        parts.push(("GPU", gpu.model.clone(), details.into()));
    }
    for disk in &facts.disks {
        let size = disk.size_bytes.map(|bytes| ByteSize(bytes).display().si().to_string());
        let details =
            vec![text(&disk.name), size, labelled("serial", &disk.serial), text(&disk.slot)];
        parts.push(("Disk", disk.model.clone(), details));
    }
    for array in &facts.raid_arrays {
        let details = vec![text(&array.level), Some(array.members.join(", "))];
        parts.push(("Array", array.name.clone(), details));
    }
    for link in facts.net_links.iter().filter(|link| link.enabled) {
        let speed = link.speed_mbps.map(|mbps| format!("{} Gb/s", mbps as f64 / 1e3));
        parts.push(("Network", link.name.clone(), vec![speed, text(&link.driver)]));
    }
    parts
}
