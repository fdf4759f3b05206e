//! The first page: nodes and runs, rendered on the server.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::get;
use maud::{DOCTYPE, Markup, html};

use crate::{fleet, runs};

const CONTENT_SECURITY_POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'";

type Services = (Arc<fleet::Service>, Arc<runs::Service>);

pub fn routes(fleet: Arc<fleet::Service>, runs: Arc<runs::Service>) -> Router {
    let style = ([(header::CONTENT_TYPE, "text/css")], include_str!("style.css"));
    Router::new()
        .route("/", get(first_page))
        .route("/style.css", get(async move || style))
        .with_state((fleet, runs))
}

/// A grade, state or status as a coloured word.
pub fn badge(word: &str) -> Markup {
    html! { span class={ "badge " (word) } { (word) } }
}

async fn first_page(State((fleet, runs)): State<Services>) -> impl IntoResponse {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="refresh" content="10";
                title { "nodewell" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href="style.css";
            }
            body {
                header { h1 { "nodewell" } }
                main {
                    section { (fleet.overview()) }
                    section { (runs.overview()) }
                }
            }
        }
    };
    ([(header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY)], page)
}
