//! The merge queue: who waits, for what, the batch under test, and how the last entries ended.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::frame::{Frame, Page, PageResult};
use super::widgets::{Dialog, action, badge, count, empty, prose, sentence, time};
use super::{runs, url};
use crate::api::queue::{Entry, EntryState, Queue};
use crate::api::refs::short_ref;
use crate::api::runs::{Run, RunFilter};
use crate::api::{ApiResult, MAX_PAGE_SIZE, Paging};
use crate::bridge::CiBridge;
use crate::text::printable;

const MAX_ENDED: usize = 30;
const MAX_BATCH_RUNS: usize = 50;

pub async fn page(frame: Frame) -> PageResult {
    let ci = &frame.sources.ci;
    let Queue { entries, paused, .. } = ci.queue(None, &Paging::first(MAX_PAGE_SIZE)).await?;
    let (mut ended, open): (Vec<_>, Vec<_>) = entries.iter().partition(|it| it.state.has_ended());
    ended.sort_by_key(|entry| std::cmp::Reverse(entry.finished_at));
    let mut queues = BTreeMap::<_, Vec<_>>::new();
    for &entry in open.iter().rev() {
        queues.entry((&*entry.repo, &*entry.base_ref)).or_default().push(entry);
    }
    let mut under_test = Vec::new();
    for entries in queues.values() {
        under_test.push(batches(ci, entries).await?);
    }
    let content = html! {
        header.heading {
            div { h1 { "Queue" } p.muted { (count(open.len(), "pull")) " on the way to landing." } }
            div.actions { @if ci.has_repos() { (add_dialog(&frame)) } }
        }
        @if open.is_empty() {
            section.card {
                (empty("The queue is empty", "`nodewell queue add REPO ID` queues a pull, on an aggregator that was started with `--pulls`."))
            }
        }
        @for ((&(repo, base_ref), entries), batches) in queues.iter().zip(under_test) {
            @let pause = paused.iter().find(|it| it.repo == repo && it.base_ref == base_ref);
            section.card.lane data-key={ (repo) " " (base_ref) } {
                header {
                    h2 { (repo) span.muted { " into " } (printable(short_ref(base_ref))) }
                    @if pause.is_some() { (badge("paused")) }
                }
                @if let Some(pause) = pause { div.body { p.advice { (prose(&sentence(&pause.reason))) } } }
                ol.entries { @for (place, entry) in (1..).zip(entries) { (row(&frame, entry, Some(place))) } }
                (batches)
            }
        }
        @if !ended.is_empty() {
            section.card #ended {
                header { h2 { "Recently ended" } }
                ol.entries { @for entry in ended.iter().take(MAX_ENDED) { (row(&frame, entry, None)) } }
            }
        }
    };
    frame.show(Page { tab: "/queue", title: "Queue".to_owned(), refresh_seconds: 3, content })
}

fn row(frame: &Frame, entry: &Entry, place: Option<usize>) -> Markup {
    let pull = printable(&entry.pull);
    let removal =
        url::with_query(&url::api(&["queue"]), &[("repo", &entry.repo), ("pull", &entry.pull)]);
    html! {
        li data-key=(entry.id) {
            div.place { @if let Some(place) = place { b { (place) } } (badge(entry.state.as_ref())) }
            div.subject {
                b { "#" (pull) }
                @if let Some(title) = &entry.title { " " (printable(title)) }
                small {
                    @if place.is_none() { (entry.repo) " · " }
                    span.sha { (entry.head_sha.short()) } " · by " (printable(&entry.queued_by))
                    " · " (time(entry.finished_at.unwrap_or(entry.created_at)))
                }
            }
            div.why {
                (prose(entry.reason.as_deref().unwrap_or_default()))
                @if let Some(batch) = entry.batch_ref.as_ref().filter(|_| entry.state.has_ended()) {
                    " " a href=(url::with_query("/runs", &[("repo", &entry.repo), ("ref", batch)])) { "Its last batch" }
                }
            }
            div.actions { @if place.is_some() { (frame.writers_control(Some(&entry.repo), "Remove", action("Remove", "DELETE", &removal))) } }
        }
    }
}

async fn batches(ci: &CiBridge, entries: &[&Entry]) -> ApiResult<Markup> {
    let mut batches = BTreeMap::<_, Vec<_>>::new();
    for entry in entries.iter().filter(|entry| entry.state == EntryState::Testing) {
        if let Some(batch_ref) = &entry.batch_ref {
            batches.entry((&entry.repo, batch_ref)).or_default().push(&entry.pull);
        }
    }
    let mut all = Vec::new();
    for ((repo, batch_ref), pulls) in batches {
        let (repo, ref_name) = (Some(repo.clone()), Some(batch_ref.clone()));
        let filter = RunFilter { repo, ref_name, ..RunFilter::default() };
        let runs = ci.runs(filter, &Paging::first(MAX_BATCH_RUNS)).await?.items;
        all.push(html! {
            div.batch {
                h3 { "Batch under test:" @for pull in pulls { " #" (printable(pull)) } }
                code { "git fetch origin " (printable(batch_ref)) }
            }
            ul.runs { @for run in &runs { (runs::row(run)) } }
        });
    }
    Ok(html! { @for batch in all { (batch) } })
}

fn add_dialog(frame: &Frame) -> Markup {
    let dialog = Dialog {
        id: "add",
        label: "Queue a pull",
        explanation: "The entry is pinned to one commit, and leaves the queue if the pull moves on.",
        url: &url::api(&["queue"]),
        fields: html! {
            (runs::repo_field(&frame.sources.ci))
            label { "Pull" input name="pulls.0.pull" required autofocus placeholder="Its number"; }
            label { "The commit that you reviewed" input name="pulls.0.head_sha" placeholder="Its head as it is now"; }
        },
    };
    frame.writers_control(None, dialog.label, html! { (dialog) })
}

/// The button on the page of a pull's run.
/// It queues the commit that the page shows, and no later one.
pub fn add_button(frame: &Frame, run: &Run) -> Markup {
    let Some(pull) = run.pull.as_ref().filter(|_| !frame.is_guest()) else { return html! {} };
    let form = html! {
        form data-method="POST" action=(url::api(&["queue"])) data-next="/queue" {
            input type="hidden" name="repo" value=(run.repo);
            input type="hidden" name="pulls.0.pull" value=(pull);
            input type="hidden" name="pulls.0.head_sha" value=(run.head_sha);
            button { "Add to the queue" }
        }
    };
    frame.writers_control(Some(&run.repo), "Add to the queue", form)
}
