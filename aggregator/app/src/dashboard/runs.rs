//! The list of runs.

use std::collections::BTreeSet;

use jiff::Timestamp;
use maud::{Markup, html};
use serde::Deserialize;
use strum::VariantNames;

use super::frame::{Frame, Page, PageResult};
use super::url;
use super::widgets::{Dialog, badge, choice, empty, prose, time};
use crate::api::refs::short_ref;
use crate::api::runs::{Event, Run, RunFilter};
use crate::api::status::{Cause, Status};
use crate::api::{self, ApiError, ApiResult, Paging, Query};
use crate::bridge::CiBridge;
use crate::text::{elapsed, printable};

const PAGE_SIZE: usize = 50;
/// The filters offer the values that this many of the newest runs have.
const RUNS_FOR_CHOICES: usize = 300;

/// A form sends an empty value for "any".
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    repo: String,
    #[serde(rename = "ref")]
    ref_name: String,
    workflow: String,
    status: String,
    node: String,
    q: String,
    date: String,
    cursor: String,
}

impl Params {
    fn pairs(&self) -> [(&str, &str); 7] {
        [
            ("repo", &self.repo),
            ("ref", &self.ref_name),
            ("workflow", &self.workflow),
            ("status", &self.status),
            ("node", &self.node),
            ("q", &self.q),
            ("date", &self.date),
        ]
    }

    fn filter(&self) -> ApiResult<RunFilter> {
        let given = |text: &str| (!text.trim().is_empty()).then(|| text.trim().to_owned());
        let status = given(&self.status).map(|status| status.parse()).transpose();
        let unknown = |_| ApiError::bad_request(format!("there is no status {:?}", self.status));
        Ok(RunFilter {
            repo: given(&self.repo),
            ref_name: given(&self.ref_name),
            workflow: given(&self.workflow),
            status: status.map_err(unknown)?,
            node: given(&self.node),
            q: given(&format!("{} {}", self.q, self.date)),
        })
    }
}

pub async fn page(frame: Frame, wanted: ApiResult<Query<Params>>) -> PageResult {
    let (ci, wanted) = (&frame.sources.ci, wanted?.0);
    let paging = Paging::new(PAGE_SIZE, Some(wanted.cursor.clone()));
    let api::Page { items: runs, next_cursor } = ci.runs(wanted.filter()?, &paging).await?;
    let newest = ci.runs(RunFilter::default(), &Paging::first(RUNS_FOR_CHOICES)).await?.items;
    let counts = ci.status_counts().await?;
    let first_page = url::with_query("/runs", &wanted.pairs());
    let content = html! {
        header.heading {
            div {
                h1 { "Runs" }
                p.muted { (counts.of(Status::Running)) " running, " (counts.of(Status::Queued)) " queued." }
            }
            div.actions { (views("/runs")) @if ci.has_repos() { (start_button(&frame)) } }
        }
        section.card #runs {
            @if newest.is_empty() { (none_yet(ci)) } @else {
                header { (filters(ci, &wanted, &newest)) }
                @if runs.is_empty() { (empty("No run matches", "Change or clear the filters.")) }
                ul.runs { @for run in &runs { (row(run)) } }
                footer {
                    span.muted { "Newest first" }
                    div.actions {
                        @if first_page != "/runs" { a.button.quiet href="/runs" { "Clear the filters" } }
                        @if paging.cursor().is_some() { a.button href=(first_page) { "Newest" } }
                        @if let Some(cursor) = &next_cursor {
                            a.button href=(url::with_query(&first_page, &[("cursor", cursor)])) { "Older" }
                        }
                    }
                }
            }
        }
    };
    frame.show(Page { tab: "/runs", title: "Runs".to_owned(), refresh_seconds: 3, content })
}

/// The switch between the lists of runs and of pipelines.
pub fn views(current: &str) -> Markup {
    html! {
        nav.segments.views aria-label="View" {
            @for (name, path) in [("Runs", "/runs"), ("Pipelines", "/pipelines")] {
                a href=(path) aria-current=[(path == current).then_some("page")] { (name) }
            }
        }
    }
}

pub fn none_yet(ci: &CiBridge) -> Markup {
    if ci.has_repos() {
        empty(
            "No runs yet",
            "Commit a workflow as `.nodewell/workflows/ci.yml` and `git push` it. `nodewell lint` checks it first.",
        )
    } else {
        empty(
            "No repository is watched",
            "`nodewell serve REPO` watches one, and runs its workflows on each push.",
        )
    }
}

fn filters(ci: &CiBridge, wanted: &Params, newest: &[Run]) -> Markup {
    let seen = |part: fn(&Run) -> &str| newest.iter().map(part).collect::<BTreeSet<_>>();
    let (watched, mut repos) = (ci.repo_names(), seen(|run| &run.repo));
    repos.extend(watched.iter().map(String::as_str));
    html! {
        form.filters action="/runs" role="search" {
            input.search type="search" name="q" value=(wanted.q) placeholder="Branch, #pull, commit, subject or author" aria-label="Search";
            input.date type="date" name="date" value=(wanted.date) aria-label="Day, in UTC";
            (choice("Repository", "repo", &wanted.repo, repos))
            input.ref name="ref" value=(wanted.ref_name) list="refs" placeholder="Branch or ref" aria-label="Branch or ref";
            datalist #refs { @for name in seen(|run| short_ref(&run.full_ref)) { option value=(name) {} } }
            (choice("Workflow", "workflow", &wanted.workflow, seen(|run| &run.workflow)))
            (choice("Status", "status", &wanted.status, Status::VARIANTS.iter().copied()))
            (choice("Node", "node", &wanted.node, seen(|run| run.node.as_deref().unwrap_or_default())))
            button.unscripted { "Filter" }
        }
    }
}

pub fn start_button(frame: &Frame) -> Markup {
    let dialog = Dialog {
        id: "start",
        label: "Start a run",
        explanation: "Starts a workflow that has `on: asked`, at the tip of a branch or tag.",
        url: &url::api(&["runs"]),
        fields: html! {
            (repo_field(&frame.sources.ci))
            label { "Workflow" input name="workflow" required autofocus; }
            label { "Branch or tag" input name="ref" placeholder="The default branch"; }
            label { "Inputs" textarea name="inputs" data-pairs rows="2" placeholder="NAME=value, one on each line" {} }
        },
    };
    frame.writers_control(None, dialog.label, html! { (dialog) })
}

pub fn repo_field(ci: &CiBridge) -> Markup {
    html! { label { "Repository" select name="repo" { @for name in ci.repo_names().iter().filter(|name| ci.may_write(name)) { option value=(name) { (name) } } } } }
}

pub fn url_of(run: &Run) -> String {
    url::path(&["runs", &run.id])
}

/// A pull's number, or a ref's short name.
pub fn source(run: &Run) -> String {
    match &run.pull {
        Some(pull) => printable(&format!("pull #{pull}")),
        None if run.event == Event::Batch => {
            printable(&run.pulls.iter().fold("batch".to_owned(), |all, pull| all + " #" + pull))
        }
        None => printable(short_ref(&run.full_ref)),
    }
}

/// How long it took, or has taken so far.
pub fn took(started: Option<Timestamp>, finished: Option<Timestamp>) -> String {
    started.map(|start| elapsed(start, finished.unwrap_or_else(Timestamp::now))).unwrap_or_default()
}

pub fn why(cause: Option<Cause>, reason: Option<&str>) -> Markup {
    html! {
        div.why {
            @if let Some(cause) = cause { span.tag { (cause.as_ref()) } " " }
            (prose(reason.unwrap_or_default()))
        }
    }
}

pub fn row(run: &Run) -> Markup {
    html! {
        li data-key=(run.id) {
            (badge(run.status.as_ref()))
            div.subject {
                a href=(url_of(run)) { (printable(&run.name())) } " " span.muted { (run.repo) }
                small.line title=(source(run)) {
                    span.sha { (run.sha.short()) } " · " (source(run))
                    @if let Some(author) = run.author_name() { " · " (printable(author)) }
                }
            }
            div.about {
                @if let Some(subject) = &run.subject { div.line title=(printable(subject)) { (printable(subject)) } }
                (why(run.cause, run.reason.as_deref()))
            }
            div.host {
                (run.node.as_deref().unwrap_or_default())
                @if run.attempts > 1 { small { "attempt " (run.attempts) } }
            }
            div.when {
                (time(run.started_at.unwrap_or(run.created_at)))
                @if run.status != Status::Queued { small { (took(run.started_at, run.finished_at)) } }
            }
        }
    }
}

/// A card for the fleet page, if there are any runs.
pub fn latest(runs: &[Run]) -> Markup {
    html! {
        @if !runs.is_empty() {
            section.card #latest {
                header { h2 { "Latest runs" } a href="/runs" { "All runs" } }
                ul.runs { @for run in runs { (row(run)) } }
            }
        }
    }
}
