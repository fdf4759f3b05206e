//! A node's checks, each with its evidence and advice.

use std::collections::BTreeMap;

use maud::{Markup, html};
use nodewell_fleet::{NodeDetail, check_title};
use nodewell_proto::{Check, Grade};

use crate::dashboard::chart::Unit;
use crate::dashboard::frame::Frame;
use crate::dashboard::url;
use crate::dashboard::widgets::{Dialog, action, badge, mark, prose, reason_field, sentence, time};

/// More passing checks of one kind than this fold into one row.
const MAX_UNFOLDED: usize = 4;
/// The endings of evidence keys that the value's own unit makes needless.
const UNIT_ENDINGS: [&str; 3] = ["_celsius", "_percent", "_bytes"];

/// The checks that warn or fail, in full.
pub fn faults(frame: &Frame, node: &NodeDetail) -> Markup {
    html! {
        div.stack #faults {
            @for (index, check) in node.checks.iter().filter(|it| it.grade().is_alarm()).enumerate() {
                section class={ "card fault " (check.grade().name()) } {
                    header {
                        h2 { (badge(check.grade().name())) " " (check_title(&check.id, &check.subject)) }
                        (acknowledge_button(frame, &node.summary.name, check, index))
                    }
                    div.body { p.lead { (prose(&check.summary)) } (advice_and_evidence(check)) }
                }
            }
        }
    }
}

fn acknowledge_button(frame: &Frame, node: &str, check: &Check, index: usize) -> Markup {
    let dialog = Dialog {
        id: &format!("acknowledge-{index}"),
        label: "Acknowledge",
        explanation: "Accepts this fault as it is now. The check passes until the fault grows.",
        url: &url::api(&["nodes", node, "acknowledgements"]),
        fields: html! {
            input type="hidden" name="check" value=(check.id);
            input type="hidden" name="subject" value=(check.identity);
            (reason_field())
        },
    };
    frame.control(dialog.label, html! { (dialog) })
}

/// The other checks, folded.
pub fn card(frame: &Frame, node: &NodeDetail) -> Markup {
    let with = |grade| node.checks.iter().filter(move |check| check.grade() == grade);
    let mut passing = BTreeMap::<_, Vec<_>>::new();
    with(Grade::Pass).for_each(|check| passing.entry(&check.id).or_default().push(check));
    let skipped: Vec<_> = with(Grade::Skip).collect();
    let acknowledgements = url::api(&["nodes", &node.summary.name, "acknowledgements"]);
    html! {
        section.card #checks {
            header {
                h2 { "Checks" }
                span.muted { (with(Grade::Pass).count()) " of " (node.checks.len() - skipped.len()) " pass" }
            }
            ul.rows {
                @for known in &node.acknowledged {
                    @let which = [("check", &*known.fault.check_id), ("subject", &known.fault.identity)];
                    li {
                        div { "Acknowledged: " (known.title()) small { (known.reason) " · " (time(known.at)) } }
                        (frame.control("Undo", action("Undo", "DELETE", &url::with_query(&acknowledgements, &which))))
                    }
                }
            }
            @for check in with(Grade::Unknown) { (folded(check)) }
            @for (id, alike) in passing {
                @if alike.len() > MAX_UNFOLDED {
                    (group("pass", id, &format!("{} pass", alike.len()), &alike))
                } @else {
                    @for check in alike { (folded(check)) }
                }
            }
            @if !skipped.is_empty() {
                (group("skip", "Skipped", &format!("{} that do not apply to this host", skipped.len()), &skipped))
            }
        }
    }
}

fn group(grade: &str, name: &str, summary: &str, checks: &[&Check]) -> Markup {
    html! {
        details.check data-key=(name) {
            summary { (mark(grade)) span.title { (name) } span.muted { (summary) } }
            div.group { @for check in checks { (folded(check)) } }
        }
    }
}

fn folded(check: &Check) -> Markup {
    html! {
        details.check data-key={ (check.id) " " (check.identity) } {
            summary {
                (mark(check.grade().name()))
                span.title { (check.id) " " span.muted { (check.subject) } }
                span.muted { (prose(&check.summary)) }
            }
            div.body { p { (prose(&check.summary)) } (advice_and_evidence(check)) }
        }
    }
}

pub fn is_at_fault(check: &Check, key: &str) -> bool {
    check.fault(key).is_some()
}

fn advice_and_evidence(check: &Check) -> Markup {
    let evidence = &check.evidence;
    html! {
        @if !check.advice.is_empty() { p.advice { (prose(&check.advice)) } }
        @if !evidence.is_empty() {
            dl.evidence {
                @for (key, value) in evidence {
                    @let name = UNIT_ENDINGS.iter().find_map(|it| key.strip_suffix(it)).unwrap_or(key);
                    div.culprit[is_at_fault(check, key)] {
                        dt title=(key) { (sentence(&name.replace('_', " "))) }
                        dd { @match value.as_number() {
                            Some(number) => (Unit::of_key(key).show(number)),
                            None => (value),
                        } }
                    }
                }
            }
        }
    }
}
