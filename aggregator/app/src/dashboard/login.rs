//! The login page.

use axum::http::Uri;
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

pub fn redirect_to_login(from: &Uri) -> Response {
    let next = from.path_and_query().map_or("/", |it| it.as_str());
    Redirect::to(&url::with_query("/login", &[("next", next)])).into_response()
}

pub async fn page(Query(Destination { next }): Query<Destination>) -> Response {
    // POST, so that even with no script the token goes into no URL.
    let body = html! {
        main.login {
            p.brand { (brand()) }
            form.card.fields method="post" action="/session" data-method="POST" data-next=(own_page(&next)) {
                h1 { "Log in" }
                label {
                    "Token"
                    input type="password" name="token" required autofocus autocomplete="current-password";
                }
                p.problem role="alert" hidden {}
                noscript { p.problem { "Logging in needs JavaScript." } }
                button.primary { "Log in" }
            }
            p.muted {
                "The aggregator's state directory holds two tokens. "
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
