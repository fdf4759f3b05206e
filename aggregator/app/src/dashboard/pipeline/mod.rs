//! The page of one pipeline: its graph, and a grid for each matrix.

mod graph;
mod grid;
mod layout;

use axum::extract::Path;
use maud::html;

use super::frame::{Frame, Page, PageResult};
use super::runs::{row, source};
use super::url;
use super::widgets::{badge, count, pairs, time};
use crate::api::pipelines::Pipeline;

pub fn url_of(pipeline: &Pipeline) -> String {
    url::path(&["pipelines", &pipeline.id])
}

pub async fn page(frame: Frame, Path(id): Path<String>) -> PageResult {
    let pipeline = frame.sources.ci.pipeline(&id).await?;
    let Pipeline { repo, number, full_ref, sha, status, workflows, runs, .. } = &pipeline;
    let passed = runs.iter().filter(|run| run.passed).count();
    let content = html! {
        header.heading { div {
            h1 { "Pipeline #" (number) " " (badge(status.as_ref())) }
            p.muted {
                a href=(url::with_query("/pipelines", &[("repo", repo)])) { (repo) }
                " · "
                a href=(url::with_query("/runs", &[("repo", repo), ("ref", full_ref)])) { (runs.first().map(source).unwrap_or_default()) }
                " · " span.sha title=(sha) { (sha.short()) }
                " · " (pipeline.event.as_ref()) " " (time(pipeline.created_at))
                @if let Some(run) = runs.last().filter(|run| !run.inputs.is_empty()) { " · " (pairs(&run.inputs)) }
            }
        } }
        section.card #graph {
            header { h2 { "Workflows" } span.muted { (passed) " of " (count(runs.len(), "run")) " passed" } }
            div.scroll { (graph::render(&pipeline)) }
        }
        @for (index, workflow) in workflows.iter().enumerate() {
            @let cells = pipeline.runs_of(&workflow.name);
            @if cells.iter().any(|run| run.cell.is_some()) { (grid::card(index, workflow, &cells)) }
        }
        section.card #runs {
            header { h2 { "Runs" } }
            ul.runs { @for run in runs { (row(run)) } }
        }
    };
    let title = format!("{repo} #{number}: {}", status.as_ref());
    let refresh_seconds = if status.has_ended() { 5 } else { 2 };
    frame.show(Page { tab: "/runs", title, refresh_seconds, content })
}
