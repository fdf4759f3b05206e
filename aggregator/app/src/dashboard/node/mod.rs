//! The page of one node.

mod charts;
mod checks;
mod hardware;
mod timeline;
mod work;

use axum::extract::Path;
use maud::{Markup, html};
use nodewell_fleet::{
    CheckFilter, EventQuery, NodeDetail, NodeSummary, SeriesQuery, State, lost_advice,
};

use self::charts::Period;
use super::frame::{Frame, Page, PageResult};
use super::url;
use super::widgets::{Dialog, action, badge, count, prose, reason_field, sentence, time, until};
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
                p.muted {
                    @for group in &summary.groups { a.tag href={ (url::with_query("/", &[("group", group)])) "#nodes" } { (group) } " " }
                    @for (name, value) in &summary.labels { span.tag { (name) "=" (value) } " " }
                    "Graded by " (summary.policy.in_words()) "."
                    @if let Some(proof) = &summary.proof { " " a href=(url::api(&["nodes", &name, "proof"])) { (proof.in_words()) } }
                }
            }
            div.actions {
                (silence_button(&frame, &node))
                (drain_button(&frame, summary))
                @if ci.has_repos() { (work::quarantine_button(&frame, &name, placement.as_ref())) }
            }
        }
        div.banners {
            (notices(&frame, &node))
            (drain_notice(summary, ci.runs_on(&name).len()))
            @if let Some(placement) = placement.as_ref().filter(|it| summary.drain.is_none() || it.quarantine.is_some()) { (work::notice(placement, observe_only)) }
        }
        (checks::faults(&frame, &node))
        (charts::card(&node, &series, &period)?)
        div.columns {
            div.stack {
                (checks::card(&frame, &node))
                @if ci.has_repos() { (work::attempts_card(&name, &attempts)) }
            }
            div.stack { (hardware::card(&name, &node.facts)) (timeline::card(&events)) }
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
        explanation: "Stops this node's alerts for a time. Its grade stays as it is.",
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

fn drain_button(frame: &Frame, node: &NodeSummary) -> Markup {
    let url = &url::api(&["nodes", &node.name, "drain"]);
    if node.drain.is_some() {
        return frame.control("Undrain", action("Undrain", "DELETE", url));
    }
    let dialog = Dialog {
        id: "drain",
        label: "Drain",
        explanation: "For a repair. No new run goes to this node, and it raises no alert, until it is undrained.",
        url,
        fields: reason_field(),
    };
    frame.control(dialog.label, html! { (dialog) })
}

fn drain_notice(node: &NodeSummary, runs: usize) -> Markup {
    html! {
        @if let Some(drain) = &node.drain {
            div.banner.mark.drained {
                p {
                    strong { "Drained and silenced: " } (drain.reason) ". "
                    @if runs == 0 { "Its runs have ended." } @else { "It still has " (count(runs, "run")) "." }
                }
                span.muted { (time(drain.since)) }
            }
        }
    }
}

fn notices(frame: &Frame, node: &NodeDetail) -> Markup {
    let NodeSummary { name, state, awaits_approval, policy, .. } = &node.summary;
    html! {
        @if node.stale {
            div class={ "banner mark " (state.name()) } { p {
                strong { @if *state == State::Lost { "This node is lost." } @else { "This node's agent has stopped." } }
                @if *state == State::Lost || *awaits_approval { " " (prose(&lost_advice(name, *awaits_approval))) }
                " Everything below is from when it was last seen."
            } }
        }
        @if let Some(problem) = &policy.problem { div.banner.mark.warn { p { (prose(&sentence(problem))) "." } } }
        @for silence in node.silences.iter().filter(|silence| !silence.drain) {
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
