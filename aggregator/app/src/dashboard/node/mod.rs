//! The page of one node.

mod charts;
mod checks;
mod hardware;
mod timeline;
mod work;

use axum::extract::Path;
use maud::{Markup, html};
use nodewell_fleet::{CheckFilter, EventQuery, LOST_ADVICE, NodeDetail, SeriesQuery, State};

use self::charts::Period;
use super::frame::{Frame, Page, PageResult};
use super::url;
use super::widgets::{Dialog, action, badge, reason_field, time, until};
use crate::api::selection::node_status;
use crate::api::{ApiResult, Query};

pub async fn page(
    frame: Frame,
    Path(name): Path<String>,
    period: ApiResult<Query<Period>>,
) -> PageResult {
    let (fleet, period) = (&frame.sources.fleet, period?.0);
    let node = fleet.node(&name)?;
    let query = SeriesQuery { check: CheckFilter::default(), key: None, since: period.start()? };
    let series = fleet.series(&name, query).await?;
    let query = EventQuery { node: Some(name.clone()), before: None, limit: timeline::MAX_EVENTS };
    let events = fleet.events(query).await?;
    let (ci, summary) = (&frame.sources.ci, &node.summary);
    let attempts = ci.attempts_on(&name, work::MAX_ATTEMPTS).await?;
    let placement = ci.node_placement(&name).await.filter(|_| ci.has_repos());
    let observe_only = ci.placement().await.observe_only;
    let content = html! {
        header.heading {
            div {
                h1 { (name) " " (badge(node_status(summary))) }
                p.muted {
                    @if summary.state == State::Online { "Online, seen " } @else { "Last seen " }
                    (time(summary.last_seen))
                    @if summary.unknown > 0 { " · " (summary.unknown) " unread" }
                    @if summary.ephemeral { " · ephemeral" }
                    @if !summary.agent_version.is_empty() { span.wide { " · agent " (summary.agent_version) } }
                }
            }
            div.actions {
                (silence_button(&frame, &node))
                @if ci.has_repos() { (work::quarantine_button(&frame, &name, placement.as_ref())) }
            }
        }
        div.banners {
            (notices(&frame, &node))
            @if let Some(placement) = &placement { (work::notice(placement, observe_only)) }
        }
        (checks::faults(&frame, &node))
        (charts::card(&node, &series, &period)?)
        div.columns {
            div.stack {
                (checks::card(&frame, &node))
                @if ci.has_repos() { (work::attempts_card(&name, &attempts)) }
            }
            div.stack { (hardware::card(&node.facts)) (timeline::card(&events)) }
        }
    };
    let title = format!("{name}: {}", node_status(summary));
    frame.show(Page { tab: "/", title, refresh_seconds: 5, content })
}

fn silence_button(frame: &Frame, node: &NodeDetail) -> Markup {
    let mut checks: Vec<_> = node.checks.iter().map(|check| &check.id).collect();
    checks.sort();
    checks.dedup();
    let dialog = Dialog {
        id: "silence",
        label: "Silence",
        explanation: "Holds this node's alerts back for a time. Its grade stays as it is.",
        url: &url::api(&["silences"]),
        fields: html! {
            input type="hidden" name="node" value=(node.summary.name);
            label { "What" select name="check" {
                option value="" { "The whole node" }
                @for id in checks { option { (id) } }
            } }
            label { "For" select name="duration" {
                @for (value, words) in [("2h", "2 hours"), ("1d", "1 day"), ("7d", "7 days"), ("30d", "30 days")] {
                    option value=(value) { (words) }
                }
            } }
            (reason_field())
        },
    };
    frame.control(dialog.label, html! { (dialog) })
}

fn notices(frame: &Frame, node: &NodeDetail) -> Markup {
    let state = node.summary.state;
    html! {
        @if node.stale {
            div class={ "banner mark " (state.name()) } { p {
                @if state == State::Lost { strong { "This node is lost. " } (LOST_ADVICE) }
                @else { strong { "This node's agent has stopped." } }
                " All below is from when it was last seen."
            } }
        }
        @for silence in &node.silences {
            div.banner.mark.silenced {
                p {
                    strong { "Silenced: " (silence.target()) }
                    ", " (until(silence.until)) ". " (silence.reason)
                }
                (frame.control("End", action("End", "DELETE", &url::api(&["silences", &silence.id]))))
            }
        }
    }
}
