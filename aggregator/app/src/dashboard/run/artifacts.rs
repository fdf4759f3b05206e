//! A run's artifacts, as links to downloads.

use std::path::Path;

use bytesize::ByteSize;
use maud::{Markup, html};
use nodewell_runner::artifacts;

use crate::api::runs::Run;
use crate::dashboard::url;
use crate::dashboard::widgets::number;
use crate::text::printable;

const MAX_ROWS: usize = 30;

pub fn card(run: &Run, archive: &Path) -> Markup {
    if !run.status.has_ended() {
        return html! {};
    }
    let link = |path: &str| url::api(&["runs", &run.id, "artifacts", path]);
    html! {
        @match artifacts::list(archive) {
            Ok(all) if all.is_empty() => {},
            Ok(all) => section.card #artifacts {
                header {
                    h2 { "Artifacts" }
                    a href=(url::api(&["runs", &run.id, "artifacts.tar"])) download={ (run.id) ".tar" } { "Download all" }
                }
                ul.rows {
                    @for artifact in all.iter().take(MAX_ROWS) {
                        @let path = printable(&artifact.path);
                        li {
                            div { a href=(link(&artifact.path)) download=[path.rsplit('/').next()] { (path) } }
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
