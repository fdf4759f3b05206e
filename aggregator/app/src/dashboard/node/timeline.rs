//! A node's grade changes and other events, newest first.

use maud::{Markup, html};
use nodewell_fleet::{EventKind, StoredEvent};

use crate::dashboard::url;
use crate::dashboard::widgets::{mark, prose, sentence, time};

pub const MAX_EVENTS: usize = 50;
const MAX_UNFOLDED: usize = 8;

pub fn card(events: &[StoredEvent]) -> Markup {
    let (newest, older) = events.split_at(events.len().min(MAX_UNFOLDED));
    html! {
        section.card #timeline {
            header { h2 { "Timeline" } }
            @if events.is_empty() { ul.rows { li.muted { "No grade has changed." } } } @else { (list(newest)) }
            @if !older.is_empty() { details.more { summary { (older.len()) " older" } (list(older)) } }
        }
    }
}

fn list(events: &[StoredEvent]) -> Markup {
    html! {
        ol.timeline {
            @for StoredEvent { event, .. } in events {
                li {
                    (mark(match event.kind {
                        EventKind::Grade { to: Some(grade), .. } => grade.name(),
                        EventKind::State { to, .. } => to.name(),
                        _ => "note",
                    }))
                    div {
                        @if let EventKind::Note = event.kind { (prose(&sentence(&event.summary))) }
                        @else if let EventKind::Part { serial, .. } = &event.kind {
                            a href=(url::part(serial, event.node.as_deref().unwrap_or_default())) { (sentence(&event.headline())) }
                            small { (event.summary) }
                        }
                        @else { (event.headline()) small { (prose(&event.summary)) } }
                    }
                    span.muted { (time(event.at)) }
                }
            }
        }
    }
}
