//! The fleet's routes.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use axum::extract::rejection::JsonRejection;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{delete, get, post};
use axum::{Extension, Json, Router};
use nodewell_fleet::{CheckFilter, EventQuery, Fleet, NodeDetail, SeriesQuery, Silence};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::fleet::{CreatedToken, NewAcknowledgement, NewSilence, NewToken, SeriesFilter};
use crate::api::{ApiError, ApiResult, Page, Query};

const DEFAULT_SERIES_SPAN: &str = "1d";

#[derive(Deserialize)]
struct EventFilter {
    node: Option<String>,
}

#[derive(Deserialize)]
struct KeyChoice {
    #[serde(default)]
    key: String,
}

#[derive(Serialize)]
struct Listing<T> {
    /// One entry, whose key is the list's name.
    #[serde(flatten)]
    items: BTreeMap<&'static str, Vec<T>>,
    next_cursor: Option<String>,
}

type Body<T> = Result<Json<T>, JsonRejection>;
type Name = Path<String>;

pub fn routes(fleet: Fleet, grpc_listen: SocketAddr) -> Router {
    Router::new()
        .route("/api/v1/nodes", get(nodes))
        .route("/api/v1/nodes/{name}", get(node).delete(forget))
        .route("/api/v1/nodes/{name}/series", get(series))
        .route("/api/v1/nodes/{name}/approve", post(approve))
        .route("/api/v1/nodes/{name}/remove", post(remove))
        .route("/api/v1/nodes/{name}/allow", post(allow))
        .route("/api/v1/nodes/{name}/acknowledgements", post(acknowledge).delete(unacknowledge))
        .route("/api/v1/enrolments", get(enrolments))
        .route("/api/v1/events", get(events))
        .route("/api/v1/alarms", get(alarms))
        .route("/api/v1/tokens", get(tokens).post(create_token).layer(Extension(grpc_listen)))
        .route("/api/v1/tokens/{id}", delete(revoke_token))
        .route("/api/v1/silences", get(silences).post(silence))
        .route("/api/v1/silences/{id}", delete(end_silence))
        .with_state(fleet)
}

async fn nodes(
    State(fleet): State<Fleet>,
    Query(page): Query<Page>,
) -> ApiResult<Json<impl Serialize>> {
    let nodes = fleet.nodes_after(page.cursor.as_deref().unwrap_or(""), page.limit()? + 1);
    paged("nodes", nodes, &page, |node| &node.name)
}

async fn node(State(fleet): State<Fleet>, Path(name): Name) -> ApiResult<Json<NodeDetail>> {
    Ok(Json(fleet.node(&name)?))
}

async fn events(
    State(fleet): State<Fleet>,
    Query(page): Query<Page>,
    Query(EventFilter { node }): Query<EventFilter>,
) -> ApiResult<Json<impl Serialize>> {
    let before = page.cursor.as_deref().map(str::parse).transpose().map_err(|_| bad_cursor())?;
    let events = fleet.events(EventQuery { node, before, limit: page.limit()? + 1 }).await?;
    paged("events", events, &page, |event| &event.id)
}

async fn series(
    State(fleet): State<Fleet>,
    Path(name): Name,
    Query(SeriesFilter { check, subject, key, since }): Query<SeriesFilter>,
) -> ApiResult<Json<impl Serialize>> {
    let since = since.as_deref().unwrap_or(DEFAULT_SERIES_SPAN);
    let since = match since.parse() {
        Ok(time) => time,
        Err(_) => jiff::Timestamp::now().checked_sub(duration("since", since)?).unwrap_or_default(),
    };
    let query = SeriesQuery { check: CheckFilter { check, subject }, key, since };
    // Not through `json!`, which would widen each number and so print 41.3 as 41.29999923706055.
    Ok(Json(BTreeMap::from([("series", fleet.series(&name, query).await?)])))
}

async fn alarms(State(fleet): State<Fleet>) -> Json<Value> {
    Json(json!({ "alarms": fleet.alarms() }))
}

async fn enrolments(
    State(fleet): State<Fleet>,
    Query(page): Query<Page>,
) -> ApiResult<Json<impl Serialize>> {
    page_of("enrolments", fleet.enrolments(), &page, |enrolment| &enrolment.node)
}

async fn approve(
    State(fleet): State<Fleet>,
    Path(name): Name,
    Query(KeyChoice { key }): Query<KeyChoice>,
) -> ApiResult<StatusCode> {
    done(fleet.approve(&name, &key).await)
}

async fn remove(State(fleet): State<Fleet>, Path(name): Name) -> ApiResult<StatusCode> {
    done(fleet.remove(&name).await)
}

async fn allow(State(fleet): State<Fleet>, Path(name): Name) -> ApiResult<StatusCode> {
    done(fleet.allow(&name).await)
}

async fn forget(State(fleet): State<Fleet>, Path(name): Name) -> ApiResult<StatusCode> {
    done(fleet.forget(&name).await)
}

async fn acknowledge(
    State(fleet): State<Fleet>,
    Path(name): Name,
    body: Body<NewAcknowledgement>,
) -> ApiResult<Json<Value>> {
    let NewAcknowledgement { check, subject, reason } = parsed(body)?;
    let filter = CheckFilter { check: Some(check), subject };
    Ok(Json(json!({ "acknowledged": fleet.acknowledge(&name, &filter, &reason).await? })))
}

async fn unacknowledge(
    State(fleet): State<Fleet>,
    Path(name): Name,
    Query(filter): Query<CheckFilter>,
) -> ApiResult<StatusCode> {
    done(fleet.unacknowledge(&name, &filter).await)
}

async fn tokens(
    State(fleet): State<Fleet>,
    Query(page): Query<Page>,
) -> ApiResult<Json<impl Serialize>> {
    page_of("tokens", fleet.tokens(), &page, |token| &token.id)
}

async fn create_token(
    State(fleet): State<Fleet>,
    Extension(grpc_listen): Extension<SocketAddr>,
    body: Body<NewToken>,
) -> ApiResult<Json<CreatedToken>> {
    let NewToken { expires_in, rejoin, note } = parsed(body)?;
    let (token, summary) =
        fleet.create_token(duration("expires_in", &expires_in)?, rejoin, &note).await?;
    let host = nodewell_agent::monitor::host_name(None);
    Ok(Json(CreatedToken { token: token.reveal(), summary, grpc_listen, host }))
}

async fn revoke_token(State(fleet): State<Fleet>, Path(id): Name) -> ApiResult<StatusCode> {
    done(fleet.revoke_token(&id).await)
}

async fn silences(
    State(fleet): State<Fleet>,
    Query(page): Query<Page>,
) -> ApiResult<Json<impl Serialize>> {
    page_of("silences", fleet.silences(), &page, |silence| &silence.id)
}

async fn silence(State(fleet): State<Fleet>, body: Body<NewSilence>) -> ApiResult<Json<Silence>> {
    let NewSilence { node, check, subject, duration: length, reason } = parsed(body)?;
    let filter = CheckFilter { check, subject };
    Ok(Json(fleet.silence(node, filter, duration("duration", &length)?, &reason).await?))
}

async fn end_silence(State(fleet): State<Fleet>, Path(id): Name) -> ApiResult<StatusCode> {
    done(fleet.end_silence(&id).await)
}

/// One page of a whole list.
fn page_of<T>(
    name: &'static str,
    mut all: Vec<T>,
    page: &Page,
    cursor_of: fn(&T) -> &String,
) -> ApiResult<Json<Listing<T>>> {
    if let Some(cursor) = &page.cursor {
        let last = all.iter().position(|item| cursor_of(item) == cursor).ok_or_else(bad_cursor)?;
        all.drain(..=last);
    }
    paged(name, all, page, cursor_of)
}

/// `items` start at the page, and reach past its end if another page follows.
fn paged<T>(
    name: &'static str,
    mut items: Vec<T>,
    page: &Page,
    cursor_of: fn(&T) -> &String,
) -> ApiResult<Json<Listing<T>>> {
    let has_more = items.len() > page.limit()?;
    items.truncate(page.limit()?);
    let next_cursor = items.last().filter(|_| has_more).map(cursor_of).cloned();
    Ok(Json(Listing { items: [(name, items)].into(), next_cursor }))
}

fn bad_cursor() -> ApiError {
    ApiError::bad_request("the cursor is not one of this list's; start again without it")
}

fn parsed<T>(body: Body<T>) -> ApiResult<T> {
    body.map(|json| json.0)
        .map_err(|rejection| ApiError::new(rejection.status(), rejection.body_text()))
}

fn duration(field: &str, text: &str) -> ApiResult<Duration> {
    humantime::parse_duration(text).map_err(|error| {
        ApiError::bad_request(format!("{field}: expected a time such as 2h: {error}"))
    })
}

fn done(result: nodewell_fleet::Result<()>) -> ApiResult<StatusCode> {
    Ok(result.map(|()| StatusCode::NO_CONTENT)?)
}
