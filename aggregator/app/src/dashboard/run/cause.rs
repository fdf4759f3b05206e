//! The top of a red run's page: the tests that failed, or else the end of the step that did.

use maud::{Markup, PreEscaped, html};

use super::sections::AttemptView;
use crate::api::attempts::Attempt;
use crate::api::status::{Cause, Status};
use crate::api::tests::{Test, Tests};
use crate::api::{ApiError, ApiResult};
use crate::dashboard::log;
use crate::dashboard::widgets::{count, number, prose, sentence};
use crate::text::{printable, printable_lines};

const TAIL_LINES: usize = 12;
/// How many failed tests start unfolded.
const TESTS_SHOWN: usize = 3;

pub fn card(
    shown: &AttemptView,
    (status, cause, reason): (Status, Option<Cause>, &str),
    tests: Option<&Tests>,
) -> ApiResult<Markup> {
    let attempt = shown.attempt().filter(|_| cause.is_some());
    let tests = tests.filter(|tests| tests.failed > 0 && cause.is_some());
    let evidence = attempt.iter().flat_map(|it| &it.evidence).filter(|it| it.summary != reason);
    let evidence: Vec<_> = evidence.map(|it| prose(&sentence(&it.summary))).collect();
    let failed: Vec<_> = (attempt.iter().flat_map(|it| it.steps.iter().enumerate()))
        .filter(|(_, step)| step.number > 0 && step.status != Status::Success)
        .collect();
    // An earlier failed step may have had `continue_on_error`,
    // and then the reason does not name it.
    let named = failed.iter().find(|(_, step)| reason.contains(&format!("step {:?}", step.name)));
    // With another failed step, the tests need not be why the run is red.
    let step = named.filter(|_| tests.is_none() || failed.len() > 1);
    Ok(html! {
        section class={ "card fault " (status.as_ref()) } {
            div.body {
                @if let Some(cause) = cause { h2 { (headline(status, cause, attempt, tests.filter(|_| step.is_none()))) } }
                p.lead { (prose(&sentence(reason))) }
                @if let Some(command) = step.and_then(|(_, step)| step.failed_command.as_ref().filter(|it| **it != step.name)) {
                    pre.command.failed { (printable_lines(command)) }
                }
            }
            @if let Some((index, step)) = step {
                @let bytes = step.log_start..step.log_end.unwrap_or(step.log_start);
                @let lines = log::tail(shown.log.as_ref(), bytes, TAIL_LINES).map_err(ApiError::internal)?;
                @if !lines.is_empty() {
                    div.log.tail data-key={ (attempt.map_or(0, |it| it.number)) "-" (index) } { div { (PreEscaped(lines)) } }
                }
            }
            @if let Some(tests) = tests { (failures(tests)) }
            @if !evidence.is_empty() {
                ul.grounds aria-label="Evidence" { @for summary in evidence { li { (summary) } } }
            }
        }
    })
}

/// A failed step is not called the code's fault,
/// since an exit status alone cannot rule out the node.
fn headline(
    status: Status,
    cause: Cause,
    attempt: Option<&Attempt>,
    tests: Option<&Tests>,
) -> String {
    let what = tests.map_or("A step".to_owned(), |tests| count(tests.failed, "test"));
    let has = |kind: &str| attempt.is_some_and(|it| it.evidence.iter().any(|it| it.kind == kind));
    match (cause, attempt.filter(|it| status == Status::Failure && !it.steps.is_empty())) {
        (Cause::Node, _) if has("tests") => {
            format!("{what} failed, and the node is the likely cause")
        }
        (Cause::Node, _) => "The node is at fault, not the code".to_owned(),
        (Cause::Infrastructure, _) => "The infrastructure is at fault, not the code".to_owned(),
        (Cause::Code, None) => "The code is at fault".to_owned(),
        (Cause::Code, Some(_)) if has("own_limit") => {
            "The run went over a limit of its own".to_owned()
        }
        (Cause::Code, Some(_)) if has("elsewhere") => {
            format!("{what} failed, on more than one node")
        }
        (Cause::Code, Some(it)) if it.node_state.is_none() => {
            format!("{what} failed, on a node whose health is not known")
        }
        (Cause::Code, Some(_)) => format!("{what} failed"),
    }
}

pub fn failures(tests: &Tests) -> Markup {
    html! {
        div.failures {
            @for (index, test) in tests.tests.iter().enumerate() { (failure(test, index < TESTS_SHOWN)) }
            @if tests.failed > tests.tests.len() {
                ul.rows { li.muted { (prose(&format!("{} more. `nodewell tests RUN` lists them all.", number(tests.failed - tests.tests.len())))) } }
            }
        }
    }
}

fn failure(test: &Test, is_open: bool) -> Markup {
    html! {
        details.test open[is_open] {
            summary {
                span.title { (printable(&test.name)) small { (printable(&test.suite)) } }
                @if let Some(label) = test.label { span class={ "tag is-" (label.as_ref()) } { (label.in_words()) } }
            }
            @if let Some(message) = &test.message { pre.message tabindex="0" { (printable_lines(message)) } }
            p.muted {
                @if let Some(place) = test.place() { code { (printable(&place)) } " " }
                @if let Some(evidence) = &test.evidence { (printable(&sentence(evidence))) "." }
            }
        }
    }
}

pub fn counts(tests: &Tests) -> String {
    let all = [(tests.passed, "passed"), (tests.failed, "failed"), (tests.skipped, "skipped")];
    let some = all.iter().filter(|(count, word)| *count > 0 || *word == "passed");
    some.map(|(count, word)| format!("{} {word}", number(*count))).collect::<Vec<_>>().join(", ")
}
