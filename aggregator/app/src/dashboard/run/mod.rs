//! The page of one run.

mod artifacts;
mod cause;
mod lines;
mod origin;
mod sections;
mod usage;

use axum::extract::Path;
use maud::{Markup, html};
use serde::Deserialize;

pub use self::lines::lines;
use self::sections::AttemptView;
use super::frame::{Frame, Page, PageResult};
use super::runs::{took, url_of};
use super::widgets::{action, badge, fact, mark, pairs, prose, sentence, time};
use super::{pipeline, queue, url};
use crate::api::attempts::{Attempt, Remark};
use crate::api::pipelines::Pipeline;
use crate::api::refs::short_ref;
use crate::api::runs::{Action, Run};
use crate::api::status::Status;
use crate::api::tests::Tests;
use crate::api::{ApiError, ApiResult, Query};
use crate::bridge::RepoFacts;
use crate::text::printable;

#[derive(Deserialize)]
pub struct Params {
    attempt: Option<u32>,
    #[serde(default)]
    times: bool,
}

pub async fn page(
    frame: Frame,
    Path(id): Path<String>,
    wanted: ApiResult<Query<Params>>,
) -> PageResult {
    let (ci, Params { attempt, times }) = (&frame.sources.ci, wanted?.0);
    let shown = AttemptView::find(ci, &id, attempt, times).await?;
    let context = Context {
        hints: ci.hints(&id).await?,
        // A signed link opens one run, and tells nothing of the others.
        pipeline: if frame.is_guest() {
            None
        } else {
            Some(ci.pipeline(&shown.run.pipeline).await?)
        },
        tests: ci.test_summary(&id, attempt.unwrap_or(shown.run.attempts)).await?,
        actions: ci.actions(&id).await?,
        repo: ci.repo_facts(&shown.run.repo).ok(),
    };
    let rendering = tokio::task::spawn_blocking(move || render(&frame, &shown, &context));
    rendering.await.map_err(ApiError::internal)?
}

/// What the page shows besides the attempt itself.
struct Context {
    hints: Vec<Remark>,
    pipeline: Option<Pipeline>,
    tests: Option<Tests>,
    actions: Vec<Action>,
    /// `None` if the repository is not watched.
    repo: Option<RepoFacts>,
}

fn render(frame: &Frame, shown: &AttemptView, context: &Context) -> PageResult {
    let Context { hints, pipeline, tests, actions, repo } = context;
    let forge = repo.as_ref().and_then(|repo| repo.location.as_ref());
    let run = &shown.run;
    // An earlier attempt shows its own status, and the last one shows the run's.
    let earlier = shown.attempt().filter(|attempt| attempt.number < run.attempts);
    let (status, cause, reason) = match earlier {
        Some(attempt) => (attempt.status, attempt.cause, &attempt.reason),
        None => (run.status, run.cause, &run.reason),
    };
    let workflow = printable(&run.name());
    let content = html! {
        header.heading {
            div {
                h1 { (workflow) " " (badge(status.as_ref())) }
                @if let Some(subject) = &run.subject { p.commit.line title=(printable(subject)) { (printable(subject)) } }
                p.muted {
                    (origin::line(frame, run, repo.is_some(), forge))
                    @if let Some(pipeline) = pipeline { " · " a href=(pipeline::url_of(pipeline)) { "pipeline #" (pipeline.number) } }
                    @if let Some(attempt) = earlier { " · attempt " (attempt.number) " of " (run.attempts) }
                }
            }
            div.actions { (queue::add_button(frame, run)) (buttons(frame, run)) }
        }
        div.stack #verdict {
            @if let Some(reason) = reason { (cause::card(shown, (status, cause, reason), tests.as_ref())?) }
            @for problem in tests.iter().flat_map(|tests| &tests.problems) {
                div.banner.mark.warn { p { (printable(&sentence(problem))) "." } }
            }
        }
        div.columns.uneven {
            div.stack {
                @if let Some(tests) = tests.as_ref().filter(|it| it.failed > 0 && cause.is_none()) {
                    section.card #tests { header { h2 { "Failed tests that did not fail the run" } } (cause::failures(tests)) }
                }
                (sections::card(frame, shown)?)
                @if let Some(attempt) = shown.attempt() { (usage::card(attempt, hints)) }
            }
            div.stack {
                (details(frame, run, shown.attempt(), (tests.as_ref(), actions)))
                @if let Some(repo) = repo { (origin::reproduction(run, &repo.clone_url)) }
                (attempts(frame, shown))
                @if let Some(state) = shown.attempt().and_then(|it| it.node_state.as_ref()).filter(|_| !frame.is_guest()) {
                    (usage::node_card(state))
                }
                @if !frame.is_guest() { (artifacts::card(run, earlier.map(|it| it.number), &shown.artifacts)) }
            }
        }
    };
    let title = format!("{workflow}: {}", status.as_ref());
    let refresh_seconds = if run.status.has_ended() { 5 } else { 1 };
    frame.show(Page { tab: "/runs", title, refresh_seconds, content })
}

fn buttons(frame: &Frame, run: &Run) -> Markup {
    let url = |verb| url::api(&["runs", &run.id, verb]);
    if !run.status.has_ended() {
        return frame.writers_control(
            Some(&run.repo),
            "Cancel",
            action("Cancel", "POST", &url("cancel")),
        );
    }
    // The form leads to the new attempt, even from the page of an old one.
    let form = html! { form data-method="POST" action=(url("retry")) data-next=(url_of(run)) { button { "Retry" } } };
    frame.writers_control(Some(&run.repo), "Retry", form)
}

fn details(
    frame: &Frame,
    run: &Run,
    attempt: Option<&Attempt>,
    (tests, actions): (Option<&Tests>, &[Action]),
) -> Markup {
    let is_known = |node: &str| frame.sees_fleet() && frame.sources.fleet.node(node).is_ok();
    html! {
        section.card #details {
            header { h2 { "Details" } }
            dl.facts {
                (fact("Run", html! { span.sha { (run.id) } }))
                (fact("Event", html! { (run.event.as_ref()) small { (time(run.created_at)) } }))
                @if let (Some(base_ref), Some(base)) = (&run.base_ref, &run.base_sha) {
                    (fact("Base", html! { (printable(short_ref(base_ref))) " " span.sha { (base.short()) } }))
                }
                @if run.pull.is_some() { (fact("Head", html! { span.sha { (run.head_sha.short()) } })) }
                @if !run.matrix.is_empty() { (fact("Matrix", pairs(&run.matrix))) }
                @if !run.inputs.is_empty() { (fact("Inputs", pairs(&run.inputs))) }
                @if let Some(tests) = tests { (fact("Tests", cause::counts(tests))) }
                @for Action { action, by, at } in actions {
                    (fact(&sentence(action), html! { "by " (printable(by)) small { (time(*at)) } }))
                }
                @if let Some(attempt) = attempt {
                    @if let Some(node) = &attempt.node {
                        (fact("Node", html! { @if is_known(node) { (frame.link(&url::node(node), html! { (node) })) } @else { (node) } }))
                    }
                    @for note in &attempt.notes { (fact("Note", prose(&sentence(note)))) }
                    @if let Some(started) = attempt.started_at {
                        (fact("Started", time(started)))
                        @let label = if attempt.status == Status::Running { "Running" } else { "Took" };
                        (fact(label, html! { (took(attempt.started_at, attempt.finished_at)) }))
                    }
                }
            }
        }
    }
}

fn attempts(frame: &Frame, shown: &AttemptView) -> Markup {
    let current = shown.attempt().map(|attempt| attempt.number);
    html! {
        @if shown.attempts.len() > 1 {
            section.card #attempts {
                header { h2 { "Attempts" } }
                ol.timeline {
                    @for attempt in shown.attempts.iter().rev() {
                        @let link = frame.signed(&format!("{}?attempt={}", url_of(&shown.run), attempt.number));
                        li aria-current=[(current == Some(attempt.number)).then_some("true")] {
                            (mark(attempt.status.as_ref()))
                            div {
                                a href=(link) { "Attempt " (attempt.number) }
                                small {
                                    (attempt.status.as_ref())
                                    @if let Some(cause) = attempt.cause { " (" (cause.as_ref()) ")" }
                                    @if let Some(node) = &attempt.node { " on " (node) }
                                }
                            }
                            span.muted { (took(attempt.started_at, attempt.finished_at)) }
                        }
                    }
                }
            }
        }
    }
}
