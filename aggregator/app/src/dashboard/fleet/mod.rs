//! The fleet page: what needs attention, every node, and the hardware in total.

mod attention;
mod hardware;
mod table;

use maud::{Markup, html};
use nodewell_ci::Filter;
use nodewell_fleet::NodeSummary;
use serde::Deserialize;

use super::frame::{Frame, Page, PageResult};
use super::widgets::{count, empty, number};
use super::{runs, url};
use crate::api::{ApiError, ApiResult, Query};
use crate::fleet::inventory::Inventory;
use crate::fleet::selection::{Selection, standing};

/// Up to here a tile has room for its node's name.
const MOST_NAMED_TILES: usize = 120;
const LATEST_RUNS: usize = 5;

#[derive(Deserialize)]
pub struct Paging {
    page: Option<usize>,
}

pub async fn page(
    frame: Frame,
    selection: ApiResult<Query<Selection>>,
    paging: ApiResult<Query<Paging>>,
) -> PageResult {
    let (selection, page) = (selection?.0, paging?.0.page.unwrap_or(1));
    let rendering = tokio::task::spawn_blocking(move || render(&frame, &selection, page));
    rendering.await.map_err(ApiError::internal)?
}

fn render(frame: &Frame, selection: &Selection, page: usize) -> PageResult {
    let nodes = frame.sources.fleet.nodes();
    let latest = frame.sources.ci.runs(Filter::default(), None, LATEST_RUNS);
    let latest = latest.map_err(ApiError::internal)?;
    let inventory = Inventory::of(&nodes);
    let standings: Vec<_> = nodes.iter().map(standing).collect();
    let tally = |wanted: &str| standings.iter().filter(|&&it| it == wanted).count();
    let troubled = tally("fail") + tally("lost") + tally("warn");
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
                @for (standing, label) in [("fail", "Failing"), ("lost", "Lost"), ("warn", "Warning"), ("pass", "Passing")] {
                    a.card.stat.none[tally(standing) == 0] href={ "/?grade=" (standing) "#nodes" } {
                        span class={ "mark " (standing) } { (label) }
                        b { (number(tally(standing))) }
                    }
                }
                (hardware::stats(&inventory))
            }
            (attention::card(&nodes))
            div.columns {
                div.stack { (tiles(&nodes)) (hardware::totals(&inventory)) }
                div.stack { (hardware::drives(&inventory)) (runs::latest(&latest)) }
            }
            (table::card(&nodes, &inventory, selection, page))
        }
        @if nodes.is_empty() { (runs::latest(&latest)) }
    };
    let title = if troubled == 0 { "Fleet".to_owned() } else { format!("({troubled}) Fleet") };
    let refresh_seconds = if nodes.len() > MOST_NAMED_TILES { 10 } else { 5 };
    frame.show(Page { tab: "/", title, refresh_seconds, content })
}

/// By name, so that a rack in trouble shows as a patch. The table is the way there by keyboard.
fn tiles(nodes: &[NodeSummary]) -> Markup {
    let is_dense = nodes.len() > MOST_NAMED_TILES;
    html! {
        section.card {
            header { h2 { "Nodes" } span.muted { (number(nodes.len())) } }
            div.tiles.dense[is_dense] aria-hidden="true" {
                @for node in nodes {
                    @let standing = standing(node);
                    a class=(standing) href=(url::node(&node.name)) tabindex="-1" title={ (node.name) ": " (standing) } {
                        @if !is_dense { span.mark { span { (node.name) } } }
                    }
                }
            }
        }
    }
}
