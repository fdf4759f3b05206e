//! What both stand-ins do around a call: the token, trouble, pages and conditional requests.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, HeaderName, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{ADMIN_TOKEN, Brand, TOKEN, Trouble, World, github, gitlab, setup};

pub struct Call<'a> {
    pub method: &'a str,
    pub is_admin: bool,
    /// The segments after the API's root, still escaped.
    pub path: Vec<&'a str>,
    pub query: BTreeMap<String, String>,
    pub body: Value,
    url: String,
}

pub struct Reply {
    status: u16,
    body: Value,
    headers: Vec<(&'static str, String)>,
}

impl Reply {
    pub fn new(status: u16, body: Value) -> Self {
        Self { status, body, headers: Vec::new() }
    }

    pub fn refusal(status: u16, message: &str) -> Self {
        Self::new(status, json!({ "message": message }))
    }

    fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

impl Call<'_> {
    pub fn text(&self, key: &str) -> Option<String> {
        self.body[key].as_str().map(String::from)
    }

    pub fn asks_for(&self, key: &str, value: &str) -> bool {
        self.query.get(key).is_some_and(|given| given == value)
    }

    pub fn page(&self, usual_size: usize, items: impl IntoIterator<Item = Value>) -> Reply {
        let number = |key| self.query.get(key).and_then(|text| text.parse::<usize>().ok());
        let (size, page) =
            (number("per_page").unwrap_or(usual_size).min(100), number("page").unwrap_or(1));
        let mut rest = items.into_iter().skip((page - 1) * size);
        let reply = Reply::new(200, rest.by_ref().take(size).collect());
        let link = |page: usize, relation| {
            let others = self.query.iter().filter(|(key, _)| *key != "page");
            let query: String = others.map(|(key, value)| format!("{key}={value}&")).collect();
            format!("<{}?{query}page={page}>; rel=\"{relation}\"", self.url)
        };
        match rest.next() {
            Some(_) => reply.with("link", [link(1, "first"), link(page + 1, "next")].join(", ")),
            None => reply,
        }
    }
}

pub async fn answer(
    State((brand, world)): State<(Brand, Arc<Mutex<World>>)>,
    Query(query): Query<BTreeMap<String, String>>,
    (method, uri, headers): (Method, Uri, HeaderMap),
    body: Bytes,
) -> Response {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let call = Call {
        method: method.as_str(),
        is_admin: header("authorization") == Some(&format!("Bearer {ADMIN_TOKEN}")),
        path: uri
            .path()
            .split('/')
            .skip_while(|it| matches!(*it, "" | "api" | "v3" | "v4"))
            .collect(),
        query,
        body: serde_json::from_slice(&body).unwrap_or_default(),
        url: format!("http://{}{}", header("host").unwrap(), uri.path()),
    };
    let world = &mut *world.lock().unwrap();
    let mut reply = match world.trouble {
        Some(Trouble::Outage) => Reply::refusal(502, "Bad Gateway"),
        Some(Trouble::NoAccess) => Reply::refusal(404, "Not Found"),
        Some(Trouble::RateLimit(end)) if Timestamp::now().as_second() < end => {
            rate_limit(brand, end)
        }
        Some(Trouble::GraphQlLimit(end)) if call.path == ["graphql"] => {
            let error = json!({ "type": "RATE_LIMITED", "message": "API rate limit exceeded" });
            Reply::new(200, json!({ "errors": [error] }))
                .with("x-ratelimit-remaining", 0)
                .with("x-ratelimit-reset", end)
        }
        _ if !call.is_admin && header("authorization") != Some(&format!("Bearer {TOKEN}")) => {
            Reply::refusal(401, "Bad credentials")
        }
        _ if brand == Brand::GitHub && header("user-agent").is_none() => {
            Reply::refusal(403, "Request forbidden by administrative rules")
        }
        _ if world.is_read_only && method != Method::GET && call.path != ["graphql"] => {
            Reply::refusal(403, "Resource not accessible by personal access token")
        }
        _ => dispatch(brand, world, &call),
    };
    record(brand, &call, &reply);
    if method == Method::GET && reply.status == 200 {
        let mut hasher = DefaultHasher::new();
        reply.body.hash(&mut hasher);
        let tag = format!("W/\"{:x}\"", hasher.finish());
        if header("if-none-match") == Some(&tag) {
            reply = Reply::new(304, Value::Null);
        }
        reply = reply.with("etag", tag);
    }
    world.requests.push((method.to_string(), uri.path().to_owned(), reply.status));
    let headers = reply.headers.into_iter();
    let headers: HeaderMap = headers
        .map(|(name, value)| (HeaderName::from_static(name), value.parse().unwrap()))
        .collect();
    (StatusCode::from_u16(reply.status).unwrap(), headers, axum::Json(reply.body)).into_response()
}

fn dispatch(brand: Brand, world: &mut World, call: &Call<'_>) -> Reply {
    let notes = world.notes.len();
    let reply = match brand {
        _ if world.lacks_access && !call.is_admin && call.path != ["user"] => None,
        Brand::GitHub => setup::github(world, call).or_else(|| github::answer(world, call)),
        Brand::GitLab => setup::gitlab(world, call).or_else(|| gitlab::answer(world, call)),
    };
    if world.notes.len() > notes && world.trouble.take_if(|it| *it == Trouble::LostAnswer).is_some()
    {
        return Reply::refusal(504, "Gateway Timeout");
    }
    reply.unwrap_or_else(|| Reply::refusal(404, "Not Found"))
}

fn record(brand: Brand, call: &Call<'_>, reply: &Reply) {
    let Some(path) = std::env::var_os("STAND_IN_TRAFFIC") else { return };
    let exchange = json!({
        "forge": format!("{brand:?}"),
        "method": call.method,
        "path": call.path,
        "query": call.query,
        "body": call.body,
        "status": reply.status,
        "answer": reply.body,
    });
    let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
    file.write_all(format!("{exchange}\n").as_bytes()).unwrap();
}

fn rate_limit(brand: Brand, end: i64) -> Reply {
    match brand {
        Brand::GitHub => Reply::refusal(403, "API rate limit exceeded")
            .with("x-ratelimit-remaining", 0)
            .with("x-ratelimit-reset", end),
        Brand::GitLab => Reply::refusal(429, "Retry later")
            .with("retry-after", end - Timestamp::now().as_second())
            .with("ratelimit-reset", end),
    }
}
