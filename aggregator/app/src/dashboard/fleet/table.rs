//! The nodes as a table to search, filter and sort, a page at a time.

use std::collections::BTreeSet;

use clap::ValueEnum;
use maud::{Markup, html};
use nodewell_fleet::{NodeSummary, State, check_title};

use super::attention::Quarantined;
use crate::api::inventory::Inventory;
use crate::api::selection::{NODE_STATUSES, Order, Selection, agent_release, node_status};
use crate::dashboard::url;
use crate::dashboard::widgets::{badge, choice, count, empty, number, time};

const PAGE_SIZE: usize = 30;

/// Each column's heading, its sort order, and the class that hides it on a narrow screen.
const COLUMNS: [(&str, Order, Option<&str>); 7] = [
    ("Node", Order::Name, None),
    ("Grade", Order::Grade, None),
    ("Faults", Order::Check, None),
    ("GPUs", Order::GpuDriver, Some("wide")),
    ("Disks", Order::DiskModel, Some("wide")),
    ("Agent", Order::AgentVersion, Some("wide")),
    ("Seen", Order::Seen, Some("wide")),
];

pub fn card(
    all: &[NodeSummary],
    inventory: &Inventory,
    quarantined: &Quarantined,
    selection: &Selection,
    page: usize,
) -> Markup {
    let mut nodes: Vec<_> = all.iter().collect();
    selection.apply(&mut nodes, |node| node);
    let pages = nodes.len().div_ceil(PAGE_SIZE).max(1);
    let page = page.clamp(1, pages);
    html! {
        section.card #nodes {
            header { h2 { "All nodes" } (filters(all, inventory, selection)) }
            @if nodes.is_empty() {
                (empty("No node matches", "Change or clear the filters."))
            } @else {
                div.scroll { table {
                    thead { tr { @for (name, order, class) in COLUMNS { (heading(name, order, class, selection)) } } }
                    tbody { @for node in nodes.iter().skip((page - 1) * PAGE_SIZE).take(PAGE_SIZE) { (row(node, quarantined)) } }
                } }
            }
            footer {
                span.muted {
                    @if selection.is_filtered() { (number(nodes.len())) " of " }
                    (count(all.len(), "node"))
                    @if pages > 1 { " · page " (page) " of " (pages) }
                }
                div.actions {
                    @if selection.is_filtered() { a.button.quiet href="/#nodes" { "Clear the filters" } }
                    @if page > 1 { a.button href=(link(selection, page - 1)) { "Previous" } }
                    @if page < pages { a.button href=(link(selection, page + 1)) { "Next" } }
                }
            }
        }
    }
}

fn text(value: &Option<String>) -> &str {
    value.as_deref().unwrap_or_default()
}

fn order_name(order: Order) -> String {
    order.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

fn link(selection: &Selection, page: usize) -> String {
    let pairs = [
        ("search", text(&selection.search)),
        ("grade", text(&selection.grade)),
        ("check", text(&selection.check)),
        ("gpu_driver", text(&selection.gpu_driver)),
        ("disk_model", text(&selection.disk_model)),
        ("group", text(&selection.group)),
        ("agent_version", text(&selection.agent_version)),
        ("sort", &order_name(selection.sort)),
        ("reverse", if selection.reverse { "true" } else { "" }),
        ("page", &page.to_string()),
    ];
    url::with_query("/", &pairs) + "#nodes"
}

fn filters(nodes: &[NodeSummary], inventory: &Inventory, selection: &Selection) -> Markup {
    let checks: BTreeSet<_> = nodes.iter().flat_map(|it| &it.problems).map(|it| &*it.id).collect();
    let drivers: BTreeSet<_> = inventory.gpus.iter().map(|gpu| gpu.driver).collect();
    let models: BTreeSet<_> = inventory.disks.iter().map(|disk| disk.model).collect();
    let groups: BTreeSet<_> = nodes.iter().flat_map(|it| &it.groups).map(String::as_str).collect();
    let releases: BTreeSet<_> = nodes.iter().map(agent_release).collect();
    html! {
        form.filters action="/#nodes" role="search" {
            input type="search" name="search" value=(text(&selection.search)) placeholder="Search (press /)" aria-label="Search the nodes";
            (choice("Grade", "grade", text(&selection.grade), NODE_STATUSES))
            (choice("Check", "check", text(&selection.check), checks))
            (choice("GPU driver", "gpu_driver", text(&selection.gpu_driver), drivers))
            (choice("Disk model", "disk_model", text(&selection.disk_model), models))
            @if !groups.is_empty() { (choice("Group", "group", text(&selection.group), groups)) }
            @if releases.len() > 1 || selection.agent_version.is_some() { (choice("Agent", "agent_version", text(&selection.agent_version), releases)) }
            input type="hidden" name="sort" value=(order_name(selection.sort));
            input type="hidden" name="reverse" value=(selection.reverse);
            button.unscripted { "Filter" }
        }
    }
}

fn heading(name: &str, sort: Order, class: Option<&str>, selection: &Selection) -> Markup {
    let is_current = selection.sort == sort;
    let direction = if selection.reverse { "descending" } else { "ascending" };
    let next = Selection { sort, reverse: is_current && !selection.reverse, ..selection.clone() };
    html! { th scope="col" class=[class] aria-sort=[is_current.then_some(direction)] { a href=(link(&next, 1)) { (name) } } }
}

fn row(node: &NodeSummary, quarantined: &Quarantined) -> Markup {
    let (gpus, disks) = (&node.hardware.gpus, &node.hardware.disks);
    html! {
        tr {
            td.name { a href=(url::node(&node.name)) { (node.name) } }
            td {
                (badge(node_status(node)))
                @if node.state != State::Online { " " span.tag { "was " (node.last_grade.name()) } }
                @else if node.unknown > 0 { " " span.tag { (node.unknown) " unread" } }
                @if node.awaits_approval { " " span.tag { "waits for approval" } }
                @if node.silenced { " " span.tag { @if node.drain.is_some() { "drained" } @else { "silenced" } } }
                @if let Some(problem) = &node.policy.problem { " " span.tag title=(problem) { "old policy" } }
                @if quarantined.contains_key(&*node.name) { " " span.tag { "quarantined" } }
            }
            td.fill {
                @if let [worst, more @ ..] = &node.problems[..] {
                    (check_title(&worst.id, &worst.subject))
                    @if !more.is_empty() { " " span.tag { "+" (more.len()) } }
                    span.muted.wide title=(worst.summary) { " · " (worst.summary) }
                }
            }
            td.wide { (devices(gpus.iter().map(|gpu| if gpu.driver.is_empty() { "no driver" } else { &gpu.driver }))) }
            td.wide { (devices(disks.iter().map(|disk| &*disk.model))) }
            td.wide.muted title=(node.agent_version) { (agent_release(node)) }
            td.wide.muted { (time(node.last_seen)) }
        }
    }
}

/// The first kind with its number, and how many others there are.
fn devices<'a>(kinds: impl Iterator<Item = &'a str>) -> Markup {
    let kinds: Vec<_> = kinds.collect();
    let alike = kinds.iter().filter(|&kind| Some(kind) == kinds.first()).count();
    html! {
        @if let Some(first) = kinds.first() {
            span.muted { (alike) " × " } (first)
            @if kinds.len() > alike { span.muted { " +" (kinds.len() - alike) } }
        }
    }
}
