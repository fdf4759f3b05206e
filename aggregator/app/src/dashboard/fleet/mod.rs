//! The fleet page: what needs attention, every node, and the hardware in total.

mod attention;
mod hardware;
mod table;

use maud::{Markup, html};
use nodewell_fleet::NodeSummary;
use serde::Deserialize;

use self::attention::Quarantined;
use super::frame::{Frame, Page, PageResult};
use super::widgets::{count, empty, number};
use super::{runs, url};
use crate::api::inventory::Inventory;
use crate::api::placement::NodePlacement;
use crate::api::runs::{Run, RunFilter};
use crate::api::selection::{Selection, node_status};
use crate::api::{ApiError, ApiResult, Paging, Query};

/// With up to this many nodes, a tile has room for its node's name.
const MAX_NAMED_TILES: usize = 120;
const LATEST_RUNS: usize = 3;

#[derive(Deserialize)]
pub struct PageNumber {
    page: Option<usize>,
}

pub async fn page(
    frame: Frame,
    selection: ApiResult<Query<Selection>>,
    paging: ApiResult<Query<PageNumber>>,
) -> PageResult {
    let (selection, page) = (selection?.0, paging?.0.page.unwrap_or(1));
    let ci = &frame.sources.ci;
    let latest = ci.runs(RunFilter::default(), &Paging::first(LATEST_RUNS)).await?.items;
    let placement = ci.placement().await.nodes;
    let rendering = move || render(&frame, &selection, page, &latest, &placement);
    tokio::task::spawn_blocking(rendering).await.map_err(ApiError::internal)?
}

fn render(
    frame: &Frame,
    selection: &Selection,
    page: usize,
    latest: &[Run],
    placement: &[NodePlacement],
) -> PageResult {
    let nodes = frame.sources.fleet.nodes();
    let quarantined = placement.iter().filter_map(|it| Some((&*it.node, it.quarantine.as_ref()?)));
    let quarantined: Quarantined = quarantined.collect();
    let inventory = Inventory::of(&nodes);
    let statuses: Vec<_> = nodes.iter().map(node_status).collect();
    let tally = |wanted: &str| statuses.iter().filter(|&&it| it == wanted).count();
    let troubled = tally("fail") + tally("lost") + tally("warn");
    let is_dense = nodes.len() > MAX_NAMED_TILES;
    let content = html! {
        header.heading { div {
            h1 { "Fleet" }
            p.muted { @match troubled {
                _ if nodes.is_empty() => "The hosts that run an agent, and their health.",
                0 => { (count(nodes.len(), "node")) ", and none warns, fails or is lost." },
                1 => { "1 of " (count(nodes.len(), "node")) " needs attention." },
                _ => { (number(troubled)) " of " (count(nodes.len(), "node")) " need attention." },
            } }
        } }
        @if nodes.is_empty() {
            section.card {
                (empty("No nodes yet", "`nodewell token create` prints a token, and the command that joins a host with it."))
            }
        } @else {
            div.stats {
                @for (status, label) in [("fail", "Failing"), ("lost", "Lost"), ("warn", "Warning"), ("pass", "Passing")] {
                    a.card.stat.none[tally(status) == 0] href={ "/?grade=" (status) "#nodes" } {
                        span class={ "mark " (status) } { (label) }
                        b { (number(tally(status))) }
                    }
                }
                (hardware::stats(&inventory))
            }
            div.columns {
                div.stack {
                    (attention::card(&nodes, &quarantined))
                    @if is_dense { (hardware::totals(&inventory)) } @else { (tiles(&nodes, is_dense)) }
                }
                div.stack {
                    (hardware::drives(&inventory))
                    @if !is_dense { (hardware::totals(&inventory)) }
                    (runs::latest(latest))
                }
            }
            @if is_dense { (tiles(&nodes, is_dense)) }
            (table::card(&nodes, &inventory, &quarantined, selection, page))
        }
        @if nodes.is_empty() { (runs::latest(latest)) }
    };
    let title = if troubled == 0 { "Fleet".to_owned() } else { format!("({troubled}) Fleet") };
    let refresh_seconds = if is_dense { 10 } else { 5 };
    frame.show(Page { tab: "/", title, refresh_seconds, content })
}

/// Tiles are in order of name, so a rack in trouble shows as a patch. Keyboard users use the table.
fn tiles(nodes: &[NodeSummary], is_dense: bool) -> Markup {
    html! {
        section.card #tiles {
            header { h2 { "Nodes" } span.muted { (number(nodes.len())) } }
            div.tiles.dense[is_dense] aria-hidden="true" {
                @for node in nodes {
                    @let status = node_status(node);
                    a class=(status) href=(url::node(&node.name)) tabindex="-1" title={ (node.name) ": " (status) } {
                        @if !is_dense { span.mark { span { (node.name) } } }
                    }
                }
            }
        }
    }
}
