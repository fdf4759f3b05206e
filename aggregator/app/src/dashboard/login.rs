//! The login page.

use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use serde::Deserialize;

use super::frame::{brand, document};
use super::url;
use crate::api::Query;

#[derive(Deserialize)]
pub struct Destination {
    #[serde(default)]
    next: String,
}

pub fn redirect(from: &Uri) -> Response {
    let next = from.path_and_query().map_or("/", |it| it.as_str());
    Redirect::to(&url::with_query("/login", &[("next", next)])).into_response()
}

pub async fn page(Query(Destination { next }): Query<Destination>) -> Response {
    form(&next, None)
}

pub fn link_refused() -> Response {
    (StatusCode::FORBIDDEN, form("/", Some("That link was used already, or has expired.")))
        .into_response()
}

/// The script keeps the proof and goes on to the fleet.
pub fn logged_in(proof: &str) -> Response {
    let body = html! {
        main.login data-proof=(proof) {
            p.brand { (brand()) }
            div.card.fields { h1 { "You are logged in" } a.button.primary href="/" { "Go to the fleet" } }
        }
    };
    document("Logged in", body)
}

fn form(next: &str, problem: Option<&str>) -> Response {
    // POST, so that even with no script the token goes into no URL.
    let body = html! {
        main.login {
            p.brand { (brand()) }
            form.card.fields method="post" action="/session" data-method="POST" data-next=(own_page(next)) {
                h1 { "Log in" }
                label {
                    "Token"
                    input type="password" name="token" required autofocus autocomplete="current-password";
                }
                p.problem role="alert" hidden[problem.is_none()] { (problem.unwrap_or_default()) }
                noscript { p.problem { "Without JavaScript, only a link can log you in." } }
                button.primary { "Log in" }
            }
            p.muted {
                code { "nodewell login" } " prints a link that logs you in. "
                "Or take a token from the aggregator's state directory: "
                code { "keys/operator.token" } " may change things, and "
                code { "keys/read.token" } " only reads."
            }
        }
    };
    document("Log in", body)
}

/// A link to the login page must not be able to send its user on to another site.
fn own_page(next: &str) -> &str {
    let is_plain = next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && next.starts_with('/') && !next.starts_with("//") { next } else { "/" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_leads_only_to_a_page_of_ours() {
        assert_eq!(own_page("/runs?status=error"), "/runs?status=error");
        for next in ["", "//example.com", "/\\example.com", "/\t/example.com", "javascript:x"] {
            assert_eq!(own_page(next), "/", "{next:?}");
        }
    }
}
