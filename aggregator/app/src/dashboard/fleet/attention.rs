//! What is wrong in the fleet, worst first, with what to do about it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use maud::{Markup, html};
use nodewell_fleet::{NodeSummary, State, check_title, lost_advice};
use nodewell_proto::Check;

use crate::api::placement::Quarantine;
use crate::dashboard::url;
use crate::dashboard::widgets::{badge, count, number, prose, time};

const MAX_ROWS: usize = 8;
/// A fault that more nodes than this share becomes one row.
const MAX_APART: usize = 3;

/// The quarantines, by node name.
pub type Quarantined<'a> = BTreeMap<&'a str, &'a Quarantine>;

#[derive(Clone, Copy)]
struct Fault<'a> {
    node: &'a NodeSummary,
    /// `None` for a node that is lost.
    check: Option<&'a Check>,
}

impl<'a> Fault<'a> {
    fn status(self) -> &'static str {
        self.check.map_or("lost", |check| check.grade().name())
    }

    fn advice(self) -> String {
        let of_lost = || lost_advice(&self.node.name, self.node.awaits_approval);
        self.check.map_or_else(of_lost, |check| check.advice.clone())
    }

    /// The advice, without the words that name one part.
    fn common_advice(self) -> String {
        let worst = self.check.and_then(|check| check.faults.iter().find(|it| !it.acknowledged));
        worst.map_or_else(|| self.advice(), |fault| fault.advice.clone())
    }

    /// The key that groups like faults, and sorts the worst first.
    fn kind(self) -> (u8, &'a str, String) {
        let rank = match self.status() {
            "fail" => 0,
            "lost" => 1,
            _ => 2,
        };
        (rank, self.check.map_or("", |check| &check.id), self.common_advice())
    }
}

pub fn card(nodes: &[NodeSummary], quarantined: &Quarantined) -> Markup {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for node in nodes {
        let lost = (node.state == State::Lost).then_some(None);
        let problems = node.problems.iter().filter(|_| node.state == State::Online).map(Some);
        for fault in lost.into_iter().chain(problems).map(|check| Fault { node, check }) {
            kinds.entry(fault.kind()).or_default().push(fault);
        }
    }
    let mut rows: Vec<&[Fault]> = Vec::new();
    for alike in kinds.values() {
        let by_node = alike.chunk_by(|a, b| a.node.name == b.node.name);
        if by_node.clone().count() > MAX_APART { rows.push(alike) } else { rows.extend(by_node) }
    }
    rows.sort_by_key(|alike| {
        (alike.iter().all(|it| it.node.silenced), alike[0].kind().0, Reverse(alike.len()))
    });
    let (first, rest) = rows.split_at(rows.len().min(MAX_ROWS));
    let folded = rest.len() + quarantined.len().saturating_sub(MAX_ROWS);
    html! {
        @if !rows.is_empty() || !quarantined.is_empty() {
            section.card #attention {
                header { h2 { "Needs attention" } }
                ul.faults {
                    @for alike in first { (row(alike)) }
                    @for (name, it) in quarantined.iter().take(MAX_ROWS) { (quarantine_row(name, it)) }
                }
                @if folded > 0 {
                    details.more {
                        summary { (number(folded)) " more" }
                        ul.faults {
                            @for alike in rest.iter().take(10 * MAX_ROWS) { (row(alike)) }
                            @for (name, it) in quarantined.iter().skip(MAX_ROWS).take(10 * MAX_ROWS) {
                                (quarantine_row(name, it))
                            }
                        }
                    }
                }
            }
        }
    }
}

fn quarantine_row(name: &str, quarantine: &Quarantine) -> Markup {
    html! {
        li {
            (badge("quarantined"))
            div.where { a href=(url::node(name)) { (name) } small { (time(quarantine.since)) } }
            div.what {
                p { (prose(&quarantine.reason)) }
                p.advice { "Release it once it is repaired. Until then it gets no ordinary run." }
            }
        }
    }
}

fn row(alike: &[Fault]) -> Markup {
    let fault @ Fault { node, check } = alike[0];
    let nodes = alike.chunk_by(|a, b| a.node.name == b.node.name).count();
    let filter = check.map_or(("grade", "lost"), |check| ("check", &check.id));
    html! {
        li {
            (badge(fault.status()))
            div.where {
                @if nodes == 1 {
                    a href=(url::node(&node.name)) { (node.name) }
                    @if node.silenced { " " span.tag { @if node.drain.is_some() { "drained" } @else { "silenced" } } }
                } @else {
                    a href={ (url::with_query("/", &[filter])) "#nodes" } { (count(nodes, "node")) }
                }
                @if let Some(check) = check {
                    small { @if alike.len() == 1 { (check_title(&check.id, &check.subject)) } @else { (check.id) } }
                }
            }
            div.what {
                p {
                    @if nodes > 1 { span.muted { "For example, " (node.name) ": " } }
                    @match check {
                        Some(check) => (prose(&check.summary)),
                        None => { "last heard from " (time(node.last_seen)) },
                    }
                    @if nodes == 1 && alike.len() > 1 { span.muted { ", and " (alike.len() - 1) " more like it" } }
                }
                @let advice = if alike.len() == 1 { fault.advice() } else { fault.common_advice() };
                @if !advice.is_empty() { p.advice { (prose(&advice)) } }
            }
        }
    }
}
