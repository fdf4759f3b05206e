//! An attempt's log, cut into sections that fold.

use std::fs::File;

use maud::{Markup, PreEscaped, html};
use nodewell_ci::{AttemptRecord, Ci, Run};

use crate::api::{ApiError, ApiResult};
use crate::dashboard::frame::Frame;
use crate::dashboard::log::{self, Cursor, Extent};
use crate::dashboard::runs::{took, url_of};
use crate::dashboard::url;
use crate::dashboard::widgets::mark;

/// This much of the log comes with the page. The script fetches the rest as it is unfolded.
const INLINE_BYTES: u64 = 64 << 10;

/// A run, and one of its attempts.
pub struct Shown {
    pub run: Run,
    pub attempts: Vec<AttemptRecord>,
    number: u32,
    pub log: Option<File>,
    pub sections: Vec<Section>,
}

pub struct Section {
    title: String,
    status: &'static str,
    took: String,
    is_open: bool,
    pub extent: Extent,
}

impl Shown {
    /// With no `number`, the last attempt.
    pub fn find(ci: &Ci, id: &str, number: Option<u32>) -> ApiResult<Self> {
        let run = ci.run(id).map_err(ApiError::internal)?;
        let run = run.ok_or_else(|| ApiError::not_found(format!("there is no run {id:?}")))?;
        let attempts = ci.attempts_of(&run).map_err(ApiError::internal)?;
        let log = File::open(ci.log_path(&run)).ok();
        let length = log.as_ref().and_then(|log| log.metadata().ok()).map_or(0, |it| it.len());
        let sections = vec![Section {
            title: "Output".to_owned(),
            status: run.status.as_str(),
            took: took(run.started_at, run.finished_at),
            is_open: true,
            extent: Extent { bytes: 0..length, may_grow: !run.status.has_ended() },
        }];
        Ok(Self { number: number.unwrap_or(run.attempts), run, attempts, log, sections })
    }

    pub fn attempt(&self) -> Option<&AttemptRecord> {
        self.attempts.iter().find(|attempt| attempt.number == self.number)
    }
}

pub fn card(frame: &Frame, shown: &Shown) -> ApiResult<Markup> {
    let Shown { run, number, sections, .. } = shown;
    let mut room = if frame.is_refresh { 0 } else { INLINE_BYTES };
    let mut first_portion = |index: usize, Section { extent, .. }: &Section| {
        let Some(left) = room.checked_sub((extent.bytes.end - extent.bytes.start).max(1)) else {
            return Ok(log::Portion::default());
        };
        room = left;
        log::read(shown.log.as_ref(), extent, index, Cursor::default()).map_err(ApiError::internal)
    };
    Ok(html! {
        section.card #log data-attempt=(number) {
            header {
                h2 { "Steps" }
                div.actions {
                    @if !run.status.has_ended() { label.inline { input #follow type="checkbox" checked; "Follow" } }
                    @if shown.log.is_some() {
                        a href=(frame.signed(&url::api(&["runs", &run.id, "log"]))) download={ (run.id) ".log" } { "Download the log" }
                    }
                }
            }
            @if sections.is_empty() { ul.rows { li.muted { "No step has run." } } }
            @for (index, section) in sections.iter().enumerate() {
                @let portion = first_portion(index, section)?;
                @let source = format!("{}/lines?attempt={number}&section={index}", url_of(run));
                details.step #{ "S" (index) } data-key={ (number) "-" (index) } open[section.is_open] {
                    summary { (mark(section.status)) span.title { (section.title) } span.muted { (section.took) } }
                    div.log data-source=(frame.signed(&source)) data-cursor=(portion.cursor) data-done[portion.is_done] {
                        div.lines { (PreEscaped(portion.lines)) }
                        div.unfinished {}
                    }
                }
            }
        }
    })
}
