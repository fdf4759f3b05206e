//! The fleet's GPUs and disks.

use bytesize::ByteSize;
use maud::{Markup, html};

use crate::api::inventory::Inventory;
use crate::dashboard::url;
use crate::dashboard::widgets::{count, meter, number};

const MAX_ROWS: usize = 5;

pub fn stats(Inventory { gpus, disks, .. }: &Inventory) -> Markup {
    let capacity = disks.iter().map(|it| it.total_bytes).fold(0, u64::saturating_add);
    html! {
        a.card.stat href="#hardware" {
            span { "GPUs" }
            b { (number(gpus.iter().map(|it| it.count).sum())) }
            @if !gpus.is_empty() { small { (count(gpus.len(), "model")) } }
        }
        a.card.stat href="#hardware" {
            span { "Disks" }
            b { (number(disks.iter().map(|it| it.count).sum())) }
            @if capacity > 0 { small { (ByteSize(capacity).display().si()) } }
        }
    }
}

pub fn totals(Inventory { gpus, disks, .. }: &Inventory) -> Markup {
    let row = |model: &str, filter: (&str, &str), detail: &str, count: usize| {
        let model = if model.is_empty() { "Unknown model" } else { model };
        html! { li {
            div { a href={ (url::with_query("/", &[filter])) "#nodes" } { (model) } small { (detail) } }
            b { (number(count)) }
        } }
    };
    html! {
        section.card #hardware {
            header { h2 { "Hardware" } }
            div.halves {
                ul.rows aria-label="GPUs" {
                    @for gpu in gpus.iter().take(MAX_ROWS) {
                        @let driver = if gpu.driver.is_empty() { "no driver" } else { gpu.driver };
                        (row(gpu.model, ("search", gpu.model), &format!("GPU · {driver}"), gpu.count))
                    }
                    (rest(gpus.len(), "No node has a GPU."))
                }
                ul.rows aria-label="Disks" {
                    @for disk in disks.iter().take(MAX_ROWS) {
                        @let detail = format!("Disk · {} in all", ByteSize(disk.total_bytes).display().si());
                        (row(disk.model, ("disk_model", disk.model), &detail, disk.count))
                    }
                    (rest(disks.len(), "No node shows a disk."))
                }
            }
        }
    }
}

pub fn drives(inventory: &Inventory) -> Markup {
    html! {
        section.card #drives {
            header { h2 { "Drives to replace next" } }
            ul.rows {
                @for drive in inventory.replace_next.iter().take(MAX_ROWS) {
                    @let disk = drive.disk;
                    li {
                        div {
                            a href=(url::node(drive.node)) { (drive.node) } " " span.muted { (disk.name) }
                            small {
                                (disk.model)
                                @if !disk.serial.is_empty() { " · " a href=(url::part(&disk.serial, drive.node)) { (disk.serial) } }
                                @if !disk.slot.is_empty() { " · " (disk.slot) }
                            }
                        }
                        div.wear {
                            span { (drive.outlook()) }
                            @if let Some(used) = disk.percentage_used {
                                small { (meter(used.into(), disk.grade.name())) (used) "% used" }
                            }
                        }
                    }
                }
                (rest(inventory.replace_next.len(), "No drive reports a fault or much wear."))
            }
        }
    }
}

fn rest(total: usize, if_none: &str) -> Markup {
    html! {
        @if total == 0 { li.muted { (if_none) } }
        @if total > MAX_ROWS {
            li.muted { p { (number(total - MAX_ROWS)) " more in " code { "nodewell nodes hardware" } } }
        }
    }
}
