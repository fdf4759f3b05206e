//! The nodes on the first page, with those that need attention first.

use std::cmp::Reverse;

use maud::{Markup, html};
use nodewell_fleet::{Fleet, NodeSummary, State};

use crate::dashboard::badge;
use crate::output::ago;

const MOST_ROWS: usize = 200;
const MOST_PROBLEMS: usize = 3;

pub fn render(fleet: &Fleet) -> Markup {
    let mut nodes = fleet.nodes();
    nodes.sort_by_key(|node| Reverse(node.urgency()));
    let waiting = fleet.enrolments().iter().filter(|name| !name.removed).count();
    html! {
        h2 { "Nodes" }
        @for alarm in fleet.alarms() {
            p.banner { strong { (alarm.name) } ": " (alarm.summary) }
        }
        @if waiting > 0 {
            p.banner {
                "Names that a new key asks for: " (waiting) ". See " code { "nodewell nodes waiting" } "."
            }
        }
        @if !nodes.is_empty() {
            table {
                tr { th { "Node" } th { "Grade" } th { "State" } th { "Last seen" } th { "Needs attention" } }
                @for node in nodes.iter().take(MOST_ROWS) { (row(node)) }
            }
        }
        p.muted {
            @if nodes.len() > MOST_ROWS {
                (nodes.len() - MOST_ROWS) " more; " code { "nodewell nodes" } " lists them all. "
            }
            "To add a node, run " code { "nodewell token create" } "."
        }
    }
}

fn row(node: &NodeSummary) -> Markup {
    html! {
        tr {
            td { a href={ "api/v1/nodes/" (node.name) } { (node.name) } }
            td {
                (badge(node.grade.name()))
                @if node.state != State::Online {
                    span.muted { " was " (node.last_grade.name()) }
                } @else if node.unknown > 0 {
                    span.muted { " " (node.unknown) " unread" }
                }
            }
            td { (badge(node.state.name())) @if node.silenced { " " (badge("silenced")) } }
            td.muted { (ago(node.last_seen)) }
            td.prose {
                @for check in node.problems.iter().take(MOST_PROBLEMS) {
                    div {
                        @if node.state != State::Online { span.muted { "When last seen: " } }
                        code { (check.id) " " (check.subject) } " " (check.summary) " "
                        span.muted { (check.advice) }
                    }
                }
                @if node.problems.len() > MOST_PROBLEMS {
                    div.muted { "and " (node.problems.len() - MOST_PROBLEMS) " more" }
                }
            }
        }
    }
}
