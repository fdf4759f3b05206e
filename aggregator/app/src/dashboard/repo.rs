//! The page of one repository: its branches, the trend of its durations, and its tests.

use std::collections::BTreeMap;

use axum::extract::Path;
use maud::{Markup, html};

use super::chart::{Chart, Line, Unit};
use super::frame::{Frame, Page, PageResult};
use super::repos::{last_push, row};
use super::widgets::{empty, prose};
use super::{badge, url};
use crate::api::refs::short_ref;
use crate::api::runs::Run;
use crate::api::status::Status;
use crate::api::tests::Test;
use crate::bridge::RepoTests;
use crate::text::printable;

const MAX_BRANCHES: usize = 20;
const PUSHES_IN_TREND: usize = 100;
const MAX_CHARTS: usize = 8;

pub async fn page(frame: Frame, Path(name): Path<String>) -> PageResult {
    let ci = &frame.sources.ci;
    let (facts, mut rows) = (ci.repo_facts(&name)?, Vec::new());
    for branch in ci.branches(&name, MAX_BRANCHES)? {
        let link = url::with_query("/runs", &[("repo", &name), ("ref", short_ref(&branch))]);
        let push = last_push(ci, &name, Some(&branch)).await?;
        rows.push(row((short_ref(&branch), &link), None, push.as_ref()));
    }
    let charts = trends(&ci.pushed_runs(&name, None, PUSHES_IN_TREND)?);
    let tests = ci.repo_tests(&name).await?;
    let image = url::with_query(badge::PATH, &[("repo", &name)]);
    let origin = frame.sources.dashboard_url.borrow().clone();
    let content = html! {
        header.heading {
            div { h1 { (name) } img src=(image) alt="Its badge" width="124" height="20"; }
            div.actions {
                a.button href=(url::with_query("/runs", &[("repo", &name)])) { "All runs" }
                @if let Some(location) = &facts.location { a.button href=(location.page()) { "On the forge" } }
            }
        }
        section.card #branches {
            header { h2 { "Branches" } span.muted { "The last push to each" } }
            @if rows.is_empty() { (empty("No push has run", "Commit a workflow as `.nodewell/workflows/ci.yml`.")) }
            ul.runs { @for row in &rows { (row) } }
        }
        @if !charts.is_empty() {
            section.card #durations {
                header { h2 { "Durations" } span.muted { "Green runs on the default branch" } }
                div.charts.pair { @for chart in &charts { (chart) } }
            }
        }
        (test_cards(&tests))
        section.card #badge {
            header { h2 { "Badge" } }
            div.body {
                @if facts.has_public_badge {
                    pre.command { "[![nodewell](" (origin) (image) ")](" (origin) (url::repo(&name)) ")" }
                } @else {
                    p.muted { (prose("A README can show it once the operator sets `public_badge = true` for this repository.")) }
                }
            }
        }
    };
    frame.show(Page { tab: "/repos", title: name.clone(), refresh_seconds: 10, content })
}

/// One chart for each workflow. A matrix counts by its slowest cell.
fn trends(newest_first: &[Run]) -> Vec<Chart> {
    let mut by_workflow = BTreeMap::<_, Vec<_>>::new();
    let same = |one: &Run, other: &Run| {
        (&one.pipeline, &one.workflow) == (&other.pipeline, &other.workflow)
    };
    for cells in newest_first.chunk_by(same).rev() {
        let seconds = |run: &Run| {
            let took = run.finished_at?.duration_since(run.started_at?);
            (run.status == Status::Success).then_some(took.as_secs_f64())
        };
        if let Some(all) = cells.iter().map(seconds).collect::<Option<Vec<_>>>() {
            let slowest = all.into_iter().fold(0.0, f64::max);
            by_workflow.entry(&cells[0].workflow).or_default().push((cells[0].created_at, slowest));
        }
    }
    let chart = |(workflow, runs): (&String, Vec<(jiff::Timestamp, f64)>)| {
        let last = runs.len() - 1;
        let points = runs.iter().enumerate().map(|(at, run)| (at as f64 / last as f64, run.1));
        Chart {
            title: printable(workflow),
            unit: Unit::Seconds,
            lines: vec![Line { name: "last run".to_owned(), stretches: vec![points.collect()] }],
            limits: Vec::new(),
            times: [0, last / 2, last].map(|at| runs[at].0.strftime("%b %-d").to_string()),
        }
    };
    by_workflow.into_iter().filter(|(_, runs)| runs.len() > 1).take(MAX_CHARTS).map(chart).collect()
}

fn test_cards(RepoTests { flakiest, slowest }: &RepoTests) -> Markup {
    let origin = |workflow: &str, test: &Test| html! { small { (printable(workflow)) " · " (printable(&test.suite)) } };
    html! {
        @if flakiest.is_empty() && slowest.is_empty() {
            section.card #tests { (empty("No tests are known", "Name a workflow's JUnit files in `reports: {junit: [junit.xml]}`.")) }
        } @else { div.columns.even #tests {
            section.card #flakiest {
                header { h2 { "Flakiest tests" } span.muted { "Flaky failures" } }
                ul.rows {
                    @if flakiest.is_empty() { li.muted { "No test has passed and failed on the same code." } }
                    @for it in flakiest {
                        @let link = format!("{}?attempt={}", url::path(&["runs", &it.last.0]), it.last.1);
                        li {
                            div { a href=(link) { (printable(&it.test.name)) } (origin(&it.workflow, &it.test)) }
                            span.took { (it.flakes) " of " (it.attempts) }
                        }
                    }
                }
            }
            section.card #slowest {
                header { h2 { "Slowest tests" } }
                ul.rows { @for (workflow, test) in slowest {
                    li {
                        div { (printable(&test.name)) (origin(workflow, test)) }
                        span.took { (Unit::Seconds.show(test.seconds.unwrap_or_default())) }
                    }
                } }
            }
        } }
    }
}
