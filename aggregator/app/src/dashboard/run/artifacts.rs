//! A run's artifacts, as links to downloads.

use std::path::PathBuf;

use bytesize::ByteSize;
use maud::{Markup, html};
use nodewell_runner::artifacts;

use crate::api::ApiResult;
use crate::api::runs::Run;
use crate::dashboard::url;
use crate::dashboard::widgets::{number, sentence};
use crate::text::printable;

const MAX_ROWS: usize = 30;

/// `earlier` is the number of the attempt that is shown, unless that is the last.
pub fn card(run: &Run, earlier: Option<u32>, archive: &ApiResult<Option<PathBuf>>) -> Markup {
    let archive = match archive {
        Ok(Some(archive)) => archive,
        Ok(None) => return html! {},
        Err(gone) => return html! { div.banner.mark.warn { p { (sentence(&gone.message)) } } },
    };
    let of_attempt = |url: String| match earlier {
        Some(number) => url::with_query(&url, &[("attempt", &number.to_string())]),
        None => url,
    };
    let link = |path: &str| of_attempt(url::api(&["runs", &run.id, "artifacts", path]));
    html! {
        @match artifacts::list(archive) {
            Ok(all) if all.is_empty() => {},
            Ok(all) => section.card #artifacts {
                header {
                    h2 { "Artifacts" }
                    a href=(of_attempt(url::api(&["runs", &run.id, "artifacts.tar"]))) download={ (run.id) ".tar" } { "Download all" }
                }
                ul.rows {
                    @for artifact in in_order(&all).into_iter().take(MAX_ROWS) {
                        @let path = printable(&artifact.path);
                        li {
                            div { a href=(link(&artifact.path)) download=[path.rsplit('/').next()] { (path) } }
                            @if is_page(&artifact.path) {
                                @let report = url::with_query(&url::path(&["runs", &run.id, "report"]), &[("path", &artifact.path)]);
                                a.open href=(of_attempt(report)) target="_blank" rel="noopener" { "Open" }
                            }
                            span.muted { (ByteSize(artifact.size_bytes)) }
                        }
                    }
                    @if all.len() > MAX_ROWS { li.muted { (number(all.len() - MAX_ROWS)) " more" } }
                }
            },
            Err(error) => div.banner.mark.warn { p { "The artifacts cannot be read: " (error) } },
        }
    }
}

fn is_page(path: &str) -> bool {
    path.ends_with(".html") || path.ends_with(".htm")
}

/// A report may have hundreds of files, and its first page must be among those that are listed.
fn in_order(all: &[artifacts::Artifact]) -> Vec<&artifacts::Artifact> {
    let mut all: Vec<_> = all.iter().collect();
    all.sort_by_key(|it| (it.path.matches('/').count(), !it.path.ends_with("index.html")));
    all
}
