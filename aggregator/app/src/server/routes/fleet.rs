//! The fleet's routes.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{delete, get, post};
use nodewell_fleet::{CheckFilter, EventQuery, Fleet, NodeDetail, SeriesQuery, Silence};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::fleet::{CreatedToken, NewAcknowledgement, NewSilence, NewToken, SeriesFilter};
use crate::api::{ApiResult, Body, Paging, Query, duration};
use crate::server::state::{AppState, Routes};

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

type Name = Path<String>;

pub fn routes() -> Routes {
    vec![
        ("/api/v1/nodes", get(nodes)),
        ("/api/v1/nodes/{name}", get(node).delete(forget)),
        ("/api/v1/nodes/{name}/series", get(series)),
        ("/api/v1/nodes/{name}/approve", post(approve)),
        ("/api/v1/nodes/{name}/remove", post(remove)),
        ("/api/v1/nodes/{name}/allow", post(allow)),
        ("/api/v1/nodes/{name}/acknowledgements", post(acknowledge).delete(unacknowledge)),
        ("/api/v1/groups", get(groups)),
        ("/api/v1/enrolments", get(enrolments)),
        ("/api/v1/events", get(events)),
        ("/api/v1/alarms", get(alarms)),
        ("/api/v1/tokens", get(tokens).post(create_token)),
        ("/api/v1/tokens/{id}", delete(revoke_token)),
        ("/api/v1/silences", get(silences).post(silence)),
        ("/api/v1/silences/{id}", delete(end_silence)),
    ]
}

async fn nodes(State(fleet): State<Fleet>, paging: Paging) -> ApiResult<Json<impl Serialize>> {
    let nodes = fleet.nodes_after(paging.cursor().unwrap_or(""), paging.fetch_size());
    Ok(paging.cut(nodes, |node| node.name.clone()).named("nodes"))
}

async fn node(State(fleet): State<Fleet>, Path(name): Name) -> ApiResult<Json<NodeDetail>> {
    Ok(Json(fleet.node(&name)?))
}

async fn events(
    State(fleet): State<Fleet>,
    paging: Paging,
    Query(EventFilter { node }): Query<EventFilter>,
) -> ApiResult<Json<impl Serialize>> {
    let before = paging.cursor().map(str::parse).transpose().map_err(|_| Paging::bad_cursor())?;
    let events = fleet.events(EventQuery { node, before, limit: paging.fetch_size() }).await?;
    Ok(paging.cut(events, |event| event.id.clone()).named("events"))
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
    Json(json!({ "alarms": fleet.alarms().list() }))
}

async fn groups(State(fleet): State<Fleet>) -> Json<Value> {
    Json(json!({ "groups": fleet.groups() }))
}

async fn enrolments(State(fleet): State<Fleet>, paging: Paging) -> ApiResult<Json<impl Serialize>> {
    Ok(paging
        .cut_whole(fleet.enrolments(), |enrolment| enrolment.node.clone())?
        .named("enrolments"))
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
    Body(body): Body<NewAcknowledgement>,
) -> ApiResult<Json<Value>> {
    let NewAcknowledgement { check, subject, reason } = body;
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

async fn tokens(State(fleet): State<Fleet>, paging: Paging) -> ApiResult<Json<impl Serialize>> {
    Ok(paging.cut_whole(fleet.tokens(), |token| token.id.clone())?.named("tokens"))
}

async fn create_token(
    State(AppState { fleet, grpc_listen, .. }): State<AppState>,
    Body(body): Body<NewToken>,
) -> ApiResult<Json<CreatedToken>> {
    let NewToken { expires_in, rejoin, note } = body;
    let (token, summary) =
        fleet.create_token(duration("expires_in", &expires_in)?, rejoin, &note).await?;
    let host = nodewell_agent::monitor::host_name(None);
    Ok(Json(CreatedToken { token: token.reveal(), summary, grpc_listen, host }))
}

async fn revoke_token(State(fleet): State<Fleet>, Path(id): Name) -> ApiResult<StatusCode> {
    done(fleet.revoke_token(&id).await)
}

async fn silences(State(fleet): State<Fleet>, paging: Paging) -> ApiResult<Json<impl Serialize>> {
    Ok(paging.cut_whole(fleet.silences(), |silence| silence.id.clone())?.named("silences"))
}

async fn silence(
    State(fleet): State<Fleet>,
    Body(body): Body<NewSilence>,
) -> ApiResult<Json<Silence>> {
    let NewSilence { node, check, subject, duration: length, reason } = body;
    let filter = CheckFilter { check, subject };
    Ok(Json(fleet.silence(node, filter, duration("duration", &length)?, &reason).await?))
}

async fn end_silence(State(fleet): State<Fleet>, Path(id): Name) -> ApiResult<StatusCode> {
    done(fleet.end_silence(&id).await)
}

fn done(result: nodewell_fleet::Result<()>) -> ApiResult<StatusCode> {
    Ok(result.map(|()| StatusCode::NO_CONTENT)?)
}
