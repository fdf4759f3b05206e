//! The style sheets, scripts and icon, which are compiled in.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::header;
use axum::response::IntoResponse;

use crate::api::{ApiError, ApiResult};

const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/marks.css"),
    include_str!("assets/widgets.css"),
    include_str!("assets/chart.css"),
    include_str!("assets/fleet.css"),
    include_str!("assets/run.css"),
    include_str!("assets/cause.css"),
    include_str!("assets/pipeline.css"),
);
const SCRIPT: &str = "text/javascript; charset=utf-8";

/// Name, type and content.
const ASSETS: [(&str, &str, &str); 6] = [
    ("style.css", "text/css; charset=utf-8", STYLE),
    ("icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
    ("main.js", SCRIPT, include_str!("assets/main.js")),
    ("actions.js", SCRIPT, include_str!("assets/actions.js")),
    ("log.js", SCRIPT, include_str!("assets/log.js")),
    ("refresh.js", SCRIPT, include_str!("assets/refresh.js")),
];

/// A hash in each asset's URL, so that a browser can cache the assets until an upgrade.
pub static VERSION: LazyLock<String> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    ASSETS.hash(&mut hasher);
    format!("{:x}", hasher.finish())
});

pub fn url(name: &str) -> String {
    format!("/assets/{}/{name}", *VERSION)
}

pub async fn serve(Path((version, name)): Path<(String, String)>) -> ApiResult<impl IntoResponse> {
    let asset = ASSETS.iter().find(|(known, ..)| *known == name && version == *VERSION);
    let &(_, kind, content) = asset.ok_or_else(|| ApiError::not_found("there is no such asset"))?;
    let lasting = "public, max-age=31536000, immutable";
    Ok(([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, lasting)], content))
}
