//! A person's own page: what they may do, and a token for the command line.

use maud::html;

use super::frame::{Frame, Page, PageResult};
use super::url;
use crate::api::ApiError;
use crate::api::viewer::{Right, Viewer};
use crate::text::printable;

pub async fn page(frame: Frame) -> PageResult {
    let Viewer::Person { name, repos } = &*frame.sources.ci.viewer else {
        return Err(
            ApiError::not_found("only someone who logged in with a forge has an account").into()
        );
    };
    let origin = frame.sources.dashboard_url.borrow().clone();
    let content = html! {
        header.heading { div { h1 { (printable(name)) } p.muted { "The forge decides what you may do here." } } }
        div.columns {
            section.card #token {
                header { h2 { "The command line" } }
                div.body {
                    p { "Run this, and paste a token when it asks. A token lasts 14 days." }
                    pre.command { "nodewell login --as-me --url " (origin) }
                    form.actions data-method="POST" action="/session/token" {
                        button { "Make a token" }
                        output.command hidden {}
                    }
                }
            }
            section.card #rights {
                header { h2 { "Your repositories" } }
                ul.rows { @for (repo, right) in repos {
                    li { a href=(url::repo(repo)) { (repo) } span.tag { @if *right == Right::Write { "write" } @else { "read" } } }
                } }
            }
        }
    };
    frame.show(Page { tab: "", title: printable(name), refresh_seconds: 0, content })
}
