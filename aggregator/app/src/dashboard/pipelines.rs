//! The list of pipelines.

use maud::{Markup, html};
use serde::Deserialize;

use super::frame::{Frame, Page, PageResult};
use super::runs::{none_yet, source, start_button, views};
use super::widgets::{badge, choice, empty, mark, time};
use super::{pipeline, url};
use crate::api::pipelines::{Pipeline, PipelineFilter};
use crate::api::{self, ApiResult, Paging, Query};
use crate::text::printable;

const PAGE_SIZE: usize = 25;

/// A form sends an empty value for "any".
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    repo: String,
    cursor: String,
}

pub async fn page(frame: Frame, wanted: ApiResult<Query<Params>>) -> PageResult {
    let (ci, Params { repo, cursor }) = (&frame.sources.ci, wanted?.0);
    let paging = Paging::new(PAGE_SIZE, Some(cursor));
    let filter = PipelineFilter { repo: Some(repo.clone()).filter(|repo| !repo.is_empty()) };
    let api::Page { items: pipelines, next_cursor } = ci.pipelines(filter, &paging).await?;
    let (first_page, repos) = (url::with_query("/pipelines", &[("repo", &repo)]), ci.repo_names());
    let content = html! {
        header.heading {
            div { h1 { "Pipelines" } p.muted { "The runs of each push, pull, batch, schedule and manual start." } }
            div.actions { (views("/pipelines")) @if ci.has_repos() { (start_button(&frame)) } }
        }
        section.card #pipelines {
            @if pipelines.is_empty() && repo.is_empty() { (none_yet(ci)) } @else {
                header { form.filters action="/pipelines" role="search" {
                    (choice("Repository", "repo", &repo, repos.iter().map(String::as_str)))
                    button.unscripted { "Filter" }
                } }
                @if pipelines.is_empty() { (empty("No pipeline matches", "Choose another repository.")) }
                ul.runs { @for pipeline in &pipelines { (row(pipeline)) } }
                footer {
                    span.muted { "Newest first" }
                    div.actions {
                        @if paging.cursor().is_some() { a.button href=(first_page) { "Newest" } }
                        @if let Some(cursor) = &next_cursor {
                            a.button href=(url::with_query(&first_page, &[("cursor", cursor)])) { "Older" }
                        }
                    }
                }
            }
        }
    };
    frame.show(Page { tab: "/runs", title: "Pipelines".to_owned(), refresh_seconds: 3, content })
}

fn row(it: &Pipeline) -> Markup {
    let source = it.runs.first().map(source).unwrap_or_default();
    html! {
        li data-key=(it.id) {
            (badge(it.status.as_ref()))
            div.subject {
                a href=(pipeline::url_of(it)) { (it.repo) " #" (it.number) }
                small.line title=(source) { span.sha { (it.sha.short()) } " · " (source) }
            }
            div.why.workflows {
                @for workflow in &it.workflows { span { (mark(workflow.status.as_ref())) (printable(&workflow.name)) } }
            }
            div.host { (it.event.as_ref()) }
            div.when { (time(it.created_at)) }
        }
    }
}
