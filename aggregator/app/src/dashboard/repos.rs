//! The list of repositories, each with the last push to its default branch.

use maud::{Markup, html};

use super::frame::{Frame, Page, PageResult};
use super::runs::none_yet;
use super::widgets::{badge, empty, mark, time};
use super::{pipeline, url};
use crate::api::ApiResult;
use crate::api::pipelines::Pipeline;
use crate::api::refs::short_ref;
use crate::bridge::CiBridge;
use crate::text::printable;

pub async fn page(frame: Frame) -> PageResult {
    let (ci, mut rows) = (&frame.sources.ci, Vec::new());
    for repo in ci.repo_names() {
        let push = last_push(ci, &repo, None).await?;
        let branch = push.as_ref().map(|push| short_ref(&push.full_ref));
        rows.push(row((&repo, &url::repo(&repo)), branch, push.as_ref()));
    }
    let content = html! {
        header.heading { div { h1 { "Repositories" } p.muted { "The last push to each default branch." } } }
        section.card #repos {
            @if !rows.is_empty() { ul.runs.flush { @for row in &rows { (row) } } }
            @else if frame.sees_fleet() { (none_yet(ci)) }
            @else { (empty("Nothing to show", "The forge lets you read none of the repositories here.")) }
        }
    };
    frame.show(Page {
        tab: "/repos",
        title: "Repositories".to_owned(),
        refresh_seconds: 5,
        content,
    })
}

pub async fn last_push(
    ci: &CiBridge,
    repo: &str,
    branch: Option<&str>,
) -> ApiResult<Option<Pipeline>> {
    match ci.pushed_runs(repo, branch, 1)?.first() {
        Some(run) => ci.pipeline(&run.pipeline).await.map(Some),
        None => Ok(None),
    }
}

/// The row of a repository or a branch.
pub fn row((name, link): (&str, &str), beside: Option<&str>, push: Option<&Pipeline>) -> Markup {
    let run = push.and_then(|push| push.runs.first());
    html! {
        li data-key=(name) {
            (badge(push.map_or("unknown", |push| push.status.as_ref())))
            div.subject {
                a href=(link) { (printable(name)) } " " span.muted { (printable(beside.unwrap_or_default())) }
                small.line {
                    @if let Some(run) = run {
                        span.sha { (run.sha.short()) } " " (printable(run.subject.as_deref().unwrap_or_default()))
                    } @else { "No push has run" }
                }
            }
            div.why.workflows { @if let Some(push) = push { @for workflow in &push.workflows {
                @let runs = push.runs_of(&workflow.name);
                @let link = if let [run] = runs[..] { super::runs::url_of(run) } else { pipeline::url_of(push) };
                span { (mark(workflow.status.as_ref())) a href=(link) { (printable(&workflow.name)) } }
            } } }
            div.host.line { (printable(run.and_then(|run| run.author_name()).unwrap_or_default())) }
            div.when { @if let Some(push) = push { (time(push.created_at)) } }
        }
    }
}
