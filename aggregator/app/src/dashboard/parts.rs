//! The parts page: a table to search, and the record of one serial.

use bytesize::ByteSize;
use maud::{Markup, html};
use nodewell_fleet::{Part, PartCursor};
use serde::Deserialize;

use super::frame::{Frame, Page, PageResult};
use super::url;
use super::widgets::{badge, choice, empty, fact, mark, prose, sentence, time};
use crate::api::parts::{KINDS, PartQuery, STATES, faults, worst_fault};
use crate::api::{ApiResult, Paging, Query};

const PAGE_SIZE: usize = 50;

#[derive(Deserialize)]
pub struct Position {
    cursor: Option<String>,
}

pub async fn page(
    frame: Frame,
    query: ApiResult<Query<PartQuery>>,
    position: ApiResult<Query<Position>>,
) -> PageResult {
    let (query, cursor) = (query?.0, position?.0.cursor);
    let after =
        cursor.map(|text| PartCursor::parse(&text).ok_or_else(Paging::bad_cursor)).transpose()?;
    let (filter, paging) = (query.filter()?, Paging::first(PAGE_SIZE));
    let serial = filter.serial.clone();
    let found = frame.sources.fleet.parts(filter, after, paging.fetch_size()).await?;
    let found = paging.cut(found, |(cursor, _)| cursor.to_string());
    let parts: Vec<_> = found.items.into_iter().map(|(_, part)| part).collect();
    let content = html! {
        header.heading {
            div {
                h1 { (serial.as_deref().unwrap_or("Parts")) }
                @if serial.is_none() { p.muted { "Each drive, GPU and NIC that a node has or had." } }
            }
            div.actions { a.button href=(link("/api/v1/parts.csv", &query, "")) download { "Export as CSV" } }
        }
        @if serial.is_none() { (table(&query, &parts)) }
        @else if parts.is_empty() { section.card { (empty("No part has this serial", "The search also matches part of a serial.")) } }
        @else { @for part in &parts { (record(part)) } }
        @if let Some(cursor) = &found.next_cursor { div.actions { a.button href=(link("/parts", &query, cursor)) { "Next" } } }
    };
    frame.show(Page {
        tab: "/parts",
        title: serial.unwrap_or_else(|| "Parts".into()),
        refresh_seconds: 10,
        content,
    })
}

fn text(value: &Option<String>) -> &str {
    value.as_deref().unwrap_or_default()
}

fn link(path: &str, query: &PartQuery, cursor: &str) -> String {
    let pairs = [
        ("search", text(&query.search)),
        ("serial", text(&query.serial)),
        ("node", text(&query.node)),
        ("kind", text(&query.kind)),
        ("state", text(&query.state)),
        ("faulty", if query.faulty { "true" } else { "" }),
        ("cursor", cursor),
    ];
    url::with_query(path, &pairs)
}

fn table(query: &PartQuery, parts: &[Part]) -> Markup {
    html! {
        section.card #parts {
            header {
                h2 { @match &query.node { Some(node) => { "In " (node) }, None => "All parts" } }
                form.filters action="/parts" role="search" {
                    input type="search" name="search" value=(text(&query.search)) placeholder="Serial or model (press /)" aria-label="Search the parts";
                    (choice("Kind", "kind", text(&query.kind), KINDS))
                    (choice("State", "state", text(&query.state), STATES))
                    label.inline { input type="checkbox" name="faulty" value="true" checked[query.faulty]; "Had a fault" }
                    input type="hidden" name="node" value=(text(&query.node));
                    button.unscripted { "Filter" }
                }
            }
            @if parts.is_empty() { (empty("No part matches", "A part is listed once a node shows its serial.")) }
            @else {
                div.scroll { table {
                    thead { tr {
                        @for name in ["Serial", "Grade", "Node"] { th scope="col" { (name) } }
                        @for name in ["Model", "Fault"] { th.wide scope="col" { (name) } }
                    } }
                    tbody { @for part in parts {
                        @let it = &part.description;
                        tr {
                            td.name { a href=(url::part(&it.serial, &part.node)) { (it.serial) } }
                            td { (badge(part.grade.name())) " " span.tag { (part.state) } }
                            td { a href=(url::node(&part.node)) { (part.node) } " " span.muted { (it.name) " " (it.slot) } }
                            td.wide { span.muted { (sentence(it.kind.noun())) " · " } (it.model) }
                            td.fill.wide { (worst_fault(part)) }
                        }
                    } }
                } }
            }
        }
    }
}

fn record(part: &Part) -> Markup {
    let it = &part.description;
    let size =
        it.size_bytes.map(|bytes| ByteSize(bytes).display().si().to_string()).unwrap_or_default();
    let facts = [
        ("Model", &it.model),
        ("Serial", &it.serial),
        ("Board", &it.board_serial),
        ("Firmware", &it.firmware),
        ("Size", &size),
    ];
    html! {
        div.columns {
            div.stack {
                section.card {
                    header { h2 { (sentence(it.kind.noun())) " " (badge(part.grade.name())) " " span.tag { (part.state) } } }
                    dl.facts { @for (name, value) in facts { @if !value.is_empty() { (fact(name, value)) } } }
                }
                section.card {
                    @match part.last_read().and_then(|stay| Some((stay, stay.read_at?))) {
                        Some((stay, at)) => {
                            header { h2 { "Last reading" } span.muted { (time(at)) } }
                            div.body { dl.evidence {
                                @for (key, value) in &stay.reading { (fact(&sentence(&key.replace('_', " ")), value.to_string())) }
                            } }
                        },
                        None => (empty("No reading", "Its health was never read.")),
                    }
                }
            }
            div.stack { (history(part)) }
        }
    }
}

fn history(part: &Part) -> Markup {
    html! {
        section.card {
            header { h2 { "Where it has been" } }
            ul.rows { @for stay in part.stays.iter().rev() { li {
                div { a href=(url::node(&stay.node)) { (stay.node) } small { (stay.description.name) " " (stay.description.slot) } }
                span.muted {
                    "first seen " (time(stay.first_seen))
                    @if let Some(removed) = stay.removed { ", removed " (time(removed)) }
                }
            } } }
        }
        section.card {
            header { h2 { "Faults" } }
            @if faults(part).next().is_none() { ul.rows { li.muted { "It has had none." } } }
            @else {
                ol.timeline { @for (stay, fault) in faults(part).rev() { li {
                    (mark(fault.grade.name()))
                    div {
                        (prose(&fault.summary))
                        small { (fault.check) " on " (stay.node) @if let Some(ended) = fault.ended { " · ended " (time(ended)) } }
                    }
                    span.muted { (time(fault.since)) }
                } } }
            }
        }
    }
}
