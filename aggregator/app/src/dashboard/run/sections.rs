//! An attempt's log, cut into sections that fold.

use std::fs::File;
use std::path::PathBuf;

use maud::{Markup, PreEscaped, html};
use nodewell_ci::LogTimes;

use super::usage;
use crate::api::attempts::{Attempt, Step};
use crate::api::runs::Run;
use crate::api::status::Status;
use crate::api::{ApiError, ApiResult};
use crate::bridge::CiBridge;
use crate::dashboard::frame::Frame;
use crate::dashboard::log::{self, Cursor, Extent};
use crate::dashboard::runs::{took, url_of};
use crate::dashboard::url;
use crate::dashboard::widgets::mark;
use crate::text::{printable, printable_lines};

/// This much of the log comes with the page. The script fetches the rest as it is unfolded.
const INLINE_BYTES: u64 = 64 << 10;

/// A run, and one of its attempts.
pub struct AttemptView {
    pub run: Run,
    pub attempts: Vec<Attempt>,
    number: u32,
    pub log: Option<File>,
    /// The times of the log's lines. They are loaded only when the page asks for them.
    pub times: LogTimes,
    has_times: bool,
    pub artifacts: ApiResult<Option<PathBuf>>,
    pub sections: Vec<Section>,
}

pub struct Section {
    title: String,
    status: Status,
    usage: String,
    script: Markup,
    took: String,
    pub extent: Extent,
}

impl AttemptView {
    /// Finds the attempt with this `number`, or else the last one.
    pub async fn find(
        ci: &CiBridge,
        id: &str,
        number: Option<u32>,
        has_times: bool,
    ) -> ApiResult<Self> {
        let log = ci.log(id).await?.and_then(|path| File::open(path).ok());
        let artifacts = ci.artifacts(id, number).await;
        // The log is measured before the steps are read,
        // so that a later step's lines are not shown under this one.
        let measure = || log.as_ref().and_then(|log| log.metadata().ok()).map_or(0, |it| it.len());
        let length = measure();
        let (run, attempts) = ci.attempts(id).await?;
        let number = number.unwrap_or(run.attempts);
        let sections = match attempts.iter().position(|attempt| attempt.number == number) {
            Some(place) => {
                // An attempt that has just ended may have written its last lines since.
                let length =
                    if attempts[place].status == Status::Running { length } else { measure() };
                let next = attempts[place + 1..].iter().find_map(|later| later.log_start);
                sections_of(&attempts[place], next.unwrap_or(length), length)
            }
            None if number == run.attempts => Vec::new(),
            None => return Err(ApiError::not_found(format!("the run has no attempt {number}"))),
        };
        let times = if has_times { ci.log_times(id).await? } else { LogTimes::default() };
        Ok(Self { run, attempts, number, log, times, has_times, artifacts, sections })
    }

    pub fn attempt(&self) -> Option<&Attempt> {
        self.attempts.iter().find(|attempt| attempt.number == self.number)
    }
}

/// The set-up, each step, and what follows the last. The list only ever grows at its end.
fn sections_of(attempt: &Attempt, end: u64, log_length: u64) -> Vec<Section> {
    let (steps, is_running) = (&attempt.steps, attempt.status == Status::Running);
    let section = |title: &str, status, took, start: u64, next: Option<u64>| {
        let until = next.unwrap_or(end);
        let may_grow = (is_running && next.is_none()) || until > log_length;
        let until = until.min(log_length);
        let extent = Extent { bytes: start.min(until)..until, may_grow };
        Section {
            title: printable(title),
            status,
            usage: String::new(),
            script: html! {},
            took,
            extent,
        }
    };
    let first = steps.first();
    let mut sections = vec![section(
        "Set up",
        first.map_or(attempt.status, |_| Status::Success),
        took(attempt.started_at, first.map(|step| step.started_at).or(attempt.finished_at)),
        attempt.log_start.unwrap_or(end),
        first.map(|step| step.log_start),
    )];
    for (index, step) in steps.iter().enumerate() {
        let next = steps.get(index + 1).map(|next| next.log_start).or(step.log_end);
        let took = took(Some(step.started_at), step.finished_at);
        let mut section = section(&step.name, step.status, took, step.log_start, next);
        // Notes, such as of a skipped step, may yet be put between this step and the next.
        section.extent.may_grow |= is_running && index + 1 == steps.len();
        sections.push(Section {
            usage: usage::in_words(&step.usage),
            script: script(step),
            ..section
        });
    }
    if let Some(last) = steps.last().filter(|_| !is_running) {
        let is_explained = steps.iter().any(|step| step.status != Status::Success);
        let status = if is_explained { Status::Success } else { attempt.status };
        let took = took(last.finished_at, attempt.finished_at);
        sections.push(section("Wrap up", status, took, last.log_end.unwrap_or(end), None));
    }
    sections
}

/// A step with no name has its script as its title, so the script is not shown again.
fn script(step: &Step) -> Markup {
    html! {
        @if let Some(script) = step.script.as_ref().filter(|script| **script != step.name) {
            pre.script tabindex="0" aria-label="Script" { @for (number, line) in (1..).zip(script.lines()) {
                @let line = printable_lines(line);
                @if step.failed_line == Some(number) { mark title="This failed" { (line) } } @else { (line) } "\n"
            } }
        }
    }
}

pub fn card(frame: &Frame, shown: &AttemptView) -> ApiResult<Markup> {
    let AttemptView { run, number, sections, has_times, .. } = shown;
    let earlier = if *number < run.attempts { number.to_string() } else { String::new() };
    let toggled = [("attempt", &*earlier), ("times", if *has_times { "" } else { "true" })];
    let mut room = if frame.is_refresh { 0 } else { INLINE_BYTES };
    let mut first_chunk = |index: usize, Section { extent, .. }: &Section| {
        let Some(left) = room.checked_sub((extent.bytes.end - extent.bytes.start).max(1)) else {
            return Ok(log::Chunk::default());
        };
        room = left;
        log::read(shown.log.as_ref(), extent, index, Cursor::default(), &shown.times)
            .map_err(ApiError::internal)
    };
    Ok(html! {
        section.card #log data-attempt=(number) {
            header {
                h2 { "Steps" }
                div.actions {
                    @if !run.status.has_ended() { label.inline { input #follow type="checkbox" checked; "Follow" } }
                    @if shown.log.is_some() {
                        a href={ (frame.signed(&url::with_query(&url_of(run), &toggled))) "#log" } title="In UTC" { @if *has_times { "Hide times" } @else { "Show times" } }
                        a href=(frame.signed(&url::api(&["runs", &run.id, "log"]))) download={ (run.id) ".log" } { "Download the log" }
                    }
                }
            }
            @if sections.is_empty() { ul.rows { li.muted { "No step has run." } } }
            @else if shown.log.is_none() && run.status.has_ended() { ul.rows { li.muted { "The log is no longer kept." } } }
            @for (index, section) in sections.iter().enumerate() {
                @let chunk = first_chunk(index, section)?;
                @let is_open = section.status != Status::Success;
                @let source = format!("{}/lines?attempt={number}&section={index}&times={has_times}", url_of(run));
                details.step #{ "S" (index) } data-key={ (number) "-" (index) } open[is_open] {
                    summary { (mark(section.status.as_ref())) span.title { (section.title) } span.muted.wide { (section.usage) } span.took { (section.took) } }
                    (section.script)
                    div.log data-source=(frame.signed(&source)) data-cursor=(chunk.cursor) data-done[chunk.is_done] {
                        div.lines { (PreEscaped(chunk.lines)) }
                        div.unfinished {}
                    }
                }
            }
        }
    })
}
