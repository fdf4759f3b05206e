//! The login page.

use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use serde::Deserialize;

use super::frame::{brand, document};
use super::sources::Sources;
use super::url;
use super::widgets::sentence;
use crate::access::LoginForge;
use crate::api::login::FORGE_ROUTE;
use crate::api::{ApiError, Query};
use crate::bridge::CiBridge;

#[derive(Deserialize)]
pub struct Destination {
    #[serde(default)]
    next: String,
}

pub fn redirect(from: &Uri) -> Response {
    let next = from.path_and_query().map_or("/", |it| it.as_str());
    Redirect::to(&url::with_query("/login", &[("next", next)])).into_response()
}

pub async fn page(
    State(Sources { ci, dashboard_url, .. }): State<Sources>,
    Query(Destination { next }): Query<Destination>,
) -> Response {
    let origin = dashboard_url.borrow().clone();
    form(&forges(&ci, &origin, &next), &next, None)
}

/// The name of each forge that people can log in with, and the link that does it.
pub fn forges(ci: &CiBridge, origin: &str, next: &str) -> Vec<(String, String)> {
    let forges = LoginForge::all(&ci.on_forges()).into_iter().map(|it| it.application.location);
    // The forge sends the browser back to this origin, so the login must begin there too.
    let route = format!("{origin}{FORGE_ROUTE}");
    let link = |id: &str| url::with_query(&route, &[("forge", id), ("next", own_page(next))]);
    forges.map(|forge| (forge.forge_title(), link(forge.forge_id()))).collect()
}

pub fn link_refused() -> Response {
    let why = "that link was used already, or has expired";
    refused(&[], "/", ApiError::new(StatusCode::FORBIDDEN, why))
}

pub fn refused(forges: &[(String, String)], next: &str, error: ApiError) -> Response {
    (error.status, form(forges, next, Some(&format!("{}.", sentence(&error.message)))))
        .into_response()
}

/// The script keeps the proof and goes on to `next`.
pub fn logged_in(proof: &str, next: &str) -> Response {
    let body = html! {
        main.login data-proof=(proof) data-next=(own_page(next)) {
            p.brand { (brand()) }
            div.card.fields { h1 { "You are logged in" } a.button.primary href=(own_page(next)) { "Continue" } }
        }
    };
    document("Logged in", body)
}

fn form(forges: &[(String, String)], next: &str, problem: Option<&str>) -> Response {
    // The method is POST, so that the token goes into no URL even without JavaScript.
    let body = html! {
        main.login {
            p.brand { (brand()) }
            form.card.fields method="post" action="/session" data-method="POST" data-next=(own_page(next)) {
                h1 { "Log in" }
                @for (name, link) in forges { a.button.primary.forge href=(link) { "Log in with " (name) } }
                @if !forges.is_empty() { p.or { "or, as the operator" } }
                label {
                    "Token"
                    input type="password" name="token" required autofocus[forges.is_empty()] autocomplete="current-password";
                }
                p.problem role="alert" hidden[problem.is_none()] { (problem.unwrap_or_default()) }
                noscript { p.problem { "Without JavaScript, only a link can log you in." } }
                button.primary[forges.is_empty()] { "Log in" }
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

/// Allows only a local path, so that the login page is no open redirect.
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
