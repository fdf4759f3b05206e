//! A node as a runner: whether it gets runs, its quarantine, and how its runs ended.

use maud::{Markup, html};

use crate::api::attempts::Attempt;
use crate::api::placement::{NodePlacement, Takes};
use crate::api::runs::Run;
use crate::api::status::Status;
use crate::dashboard::frame::Frame;
use crate::dashboard::runs::{source, took, url_of, why};
use crate::dashboard::url;
use crate::dashboard::widgets::{
    Dialog, action, badge, prose, reason_field, sentence, time, until,
};
use crate::text::printable;

pub const MAX_ATTEMPTS: usize = 10;

pub fn quarantine_button(frame: &Frame, node: &str, placement: Option<&NodePlacement>) -> Markup {
    let url = &url::api(&["nodes", node, "quarantine"]);
    if placement.is_some_and(|placement| placement.quarantine.is_some()) {
        return frame.control("Release", action("Release", "DELETE", url));
    }
    let dialog = Dialog {
        id: "quarantine",
        label: "Quarantine",
        explanation: "No new run goes to this node. Those that have started go on.",
        url,
        fields: html! {
            label { "For" select name="duration" {
                option value="" { "Until it is released" }
                @for (value, words) in [("2h", "2 hours"), ("1d", "1 day"), ("7d", "7 days")] {
                    option value=(value) { (words) }
                }
            } }
            (reason_field())
        },
    };
    frame.control(dialog.label, html! { (dialog) })
}

pub fn notice(placement: &NodePlacement, is_observe_only: bool) -> Markup {
    if let Some(quarantine) = &placement.quarantine {
        return html! {
            div.banner.mark.quarantined {
                p {
                    strong { "Quarantined" @if let Some(end) = quarantine.until { " " (until(end)) } ": " }
                    (prose(&quarantine.reason))
                    @if let Some(next) = quarantine.next_probation { ". No probation run " (until(next)) "." }
                }
                span.muted { (time(quarantine.since)) }
            }
        };
    }
    let takes = match placement.takes {
        Takes::All => return html! {},
        Takes::Last => "This node gets runs only when other nodes are full",
        Takes::NoGpu => "This node gets no GPU runs",
        Takes::None => "This node gets no new runs",
        Takes::MonitorOnly => {
            return html! {
                div.banner.mark.skipped { p {
                    strong { "This node is only monitored. " }
                    "Either runs stay on the aggregator's host, or " code { "monitor_only" } " names it."
                } }
            };
        }
    };
    html! {
        div.banner.mark.skipped { p {
            strong { (takes) @if is_observe_only { " (observed, not enforced)" } ". " }
            (prose(&sentence(&placement.reasons.join("; "))))
        } }
    }
}

pub fn attempts_card(node: &str, attempts: &[(Run, Attempt)]) -> Markup {
    let passed = attempts.iter().filter(|(_, attempt)| attempt.status == Status::Success).count();
    html! {
        section.card #runs {
            header {
                h2 { "Runs" @if !attempts.is_empty() { span.muted { " · " (passed) " of the last " (attempts.len()) " passed" } } }
                @if !attempts.is_empty() { a href=(url::with_query("/runs", &[("node", node)])) { "All runs here" } }
            }
            @if attempts.is_empty() { ul.rows { li.muted { "No run has been on this node." } } }
            ul.runs {
                @for (run, attempt) in attempts {
                    li data-key={ (run.id) "-" (attempt.number) } {
                        (badge(attempt.status.as_ref()))
                        div.subject {
                            a href={ (url_of(run)) "?attempt=" (attempt.number) } { (printable(&run.workflow)) }
                            " " span.muted { (run.repo) }
                            small { (source(run)) }
                        }
                        (why(attempt.cause, attempt.reason.as_deref()))
                        div.host { "attempt " (attempt.number) }
                        div.when {
                            @if let Some(started) = attempt.started_at { (time(started)) }
                            small { (took(attempt.started_at, attempt.finished_at)) }
                        }
                    }
                }
            }
        }
    }
}
