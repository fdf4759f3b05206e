//! The fleet's routes.

use axum::Json;
use axum::extract::{Path, State};
use nodewell_fleet::{
    CheckFilter, Enrolment, EventQuery, Fleet, NodeDetail, NodeSummary, SeriesQuery, Silence,
    StoredEvent, TokenSummary,
};
use serde::Deserialize;

use crate::api::answer::{Empty, NoContent};
use crate::api::fleet::{
    AcknowledgedList, AcknowledgementFilter, Alarm, AlarmList, CreatedToken, DEFAULT_SERIES_SPAN,
    GroupList, NewAcknowledgement, NewSilence, NewToken, SeriesFilter, SeriesList,
};
use crate::api::{ApiResult, Body, Page, Paging, Query, duration};
use crate::server::route::{Route, routes};
use crate::server::state::AppState;

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct EventFilter {
    node: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct KeyChoice {
    /// The start of the key's fingerprint.
    #[serde(default)]
    key: String,
}

type Name = Path<String>;

pub fn routes() -> Vec<Route> {
    routes! {
        GET "/api/v1/nodes" => nodes, "listNodes",
            "List the nodes by name";
        GET "/api/v1/nodes/{name}" => node, "getNode",
            "Show a node with its checks and facts";
        DELETE "/api/v1/nodes/{name}" => forget, "forgetNode",
            "Drop a node's name, key and history";
        GET "/api/v1/nodes/{name}/series" => series, "listSeries",
            "Give a node's key numbers over time";
        POST "/api/v1/nodes/{name}/approve" => approve, "approveNode",
            "Give a name to the new key that asks for it";
        POST "/api/v1/nodes/{name}/remove" => remove, "removeNode",
            "Lock a node out and keep its history";
        POST "/api/v1/nodes/{name}/allow" => allow, "allowNode",
            "Let a removed node in again";
        POST "/api/v1/nodes/{name}/acknowledgements" => acknowledge, "acknowledge",
            "Accept a fault as it is now";
        DELETE "/api/v1/nodes/{name}/acknowledgements" => unacknowledge, "unacknowledge",
            "Let an acknowledged fault alarm again";
        GET "/api/v1/groups" => groups, "listGroups",
            "List the groups, and the nodes that lack their files";
        GET "/api/v1/enrolments" => enrolments, "listEnrolments",
            "List the names that are locked out or that a new key asks for";
        GET "/api/v1/events" => events, "listEvents",
            "List grade changes and other events, newest first";
        GET "/api/v1/alarms" => alarms, "listAlarms",
            "List what is wrong with the aggregator itself";
        GET "/api/v1/tokens" => tokens, "listTokens",
            "List the join tokens without their secrets";
        POST "/api/v1/tokens" => create_token, "createToken",
            "Make a token that agents join with";
        DELETE "/api/v1/tokens/{id}" => revoke_token, "revokeToken",
            "Refuse a join token from now on";
        GET "/api/v1/silences" => silences, "listSilences",
            "List the silences in force";
        POST "/api/v1/silences" => silence, "createSilence",
            "Hold back the alerts of a node or a check";
        DELETE "/api/v1/silences/{id}" => end_silence, "endSilence",
            "End a silence now";
    }
}

async fn nodes(State(fleet): State<Fleet>, paging: Paging) -> Json<Page<NodeSummary>> {
    let nodes = fleet.nodes_after(paging.cursor().unwrap_or(""), paging.fetch_size());
    Json(paging.cut(nodes, |node| node.name.clone()))
}

async fn node(State(fleet): State<Fleet>, Path(name): Name) -> ApiResult<Json<NodeDetail>> {
    Ok(Json(fleet.node(&name)?))
}

async fn events(
    State(fleet): State<Fleet>,
    paging: Paging,
    Query(EventFilter { node }): Query<EventFilter>,
) -> ApiResult<Json<Page<StoredEvent>>> {
    let before = paging.cursor().map(str::parse).transpose().map_err(|_| Paging::bad_cursor())?;
    let events = fleet.events(EventQuery { node, before, limit: paging.fetch_size() }).await?;
    Ok(Json(paging.cut(events, |event| event.id.clone())))
}

async fn series(
    State(fleet): State<Fleet>,
    Path(name): Name,
    Query(SeriesFilter { check, subject, key, since }): Query<SeriesFilter>,
) -> ApiResult<Json<SeriesList>> {
    let since = since.as_deref().unwrap_or(DEFAULT_SERIES_SPAN);
    let since = match since.parse() {
        Ok(time) => time,
        Err(_) => jiff::Timestamp::now().checked_sub(duration("since", since)?).unwrap_or_default(),
    };
    let query = SeriesQuery { check: CheckFilter { check, subject }, key, since };
    Ok(Json(SeriesList { series: fleet.series(&name, query).await? }))
}

async fn alarms(State(fleet): State<Fleet>) -> Json<AlarmList> {
    Json(AlarmList { alarms: fleet.alarms().list().into_iter().map(Alarm::from).collect() })
}

async fn groups(State(fleet): State<Fleet>) -> Json<GroupList> {
    Json(GroupList { groups: fleet.groups() })
}

async fn enrolments(
    State(fleet): State<Fleet>,
    paging: Paging,
) -> ApiResult<Json<Page<Enrolment>>> {
    paging.cut_whole(fleet.enrolments(), |enrolment| enrolment.node.clone()).map(Json)
}

async fn approve(
    State(fleet): State<Fleet>,
    Path(name): Name,
    Query(KeyChoice { key }): Query<KeyChoice>,
) -> ApiResult<NoContent> {
    done(fleet.approve(&name, &key).await)
}

async fn remove(State(fleet): State<Fleet>, Path(name): Name) -> ApiResult<NoContent> {
    done(fleet.remove(&name).await)
}

async fn allow(State(fleet): State<Fleet>, Path(name): Name) -> ApiResult<NoContent> {
    done(fleet.allow(&name).await)
}

async fn forget(State(fleet): State<Fleet>, Path(name): Name) -> ApiResult<NoContent> {
    done(fleet.forget(&name).await)
}

async fn acknowledge(
    State(fleet): State<Fleet>,
    Path(name): Name,
    Body(body): Body<NewAcknowledgement>,
) -> ApiResult<Json<AcknowledgedList>> {
    let NewAcknowledgement { check, subject, reason } = body;
    let filter = CheckFilter { check: Some(check), subject };
    Ok(Json(AcknowledgedList { acknowledged: fleet.acknowledge(&name, &filter, &reason).await? }))
}

async fn unacknowledge(
    State(fleet): State<Fleet>,
    Path(name): Name,
    Query(AcknowledgementFilter { check, subject }): Query<AcknowledgementFilter>,
) -> ApiResult<NoContent> {
    done(fleet.unacknowledge(&name, &CheckFilter { check, subject }).await)
}

async fn tokens(State(fleet): State<Fleet>, paging: Paging) -> ApiResult<Json<Page<TokenSummary>>> {
    paging.cut_whole(fleet.tokens(), |token| token.id.clone()).map(Json)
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

async fn revoke_token(State(fleet): State<Fleet>, Path(id): Name) -> ApiResult<NoContent> {
    done(fleet.revoke_token(&id).await)
}

async fn silences(State(fleet): State<Fleet>, paging: Paging) -> ApiResult<Json<Page<Silence>>> {
    paging.cut_whole(fleet.silences(), |silence| silence.id.clone()).map(Json)
}

async fn silence(
    State(fleet): State<Fleet>,
    Body(body): Body<NewSilence>,
) -> ApiResult<Json<Silence>> {
    let NewSilence { node, check, subject, duration: length, reason } = body;
    let filter = CheckFilter { check, subject };
    Ok(Json(fleet.silence(node, filter, duration("duration", &length)?, &reason).await?))
}

async fn end_silence(State(fleet): State<Fleet>, Path(id): Name) -> ApiResult<NoContent> {
    done(fleet.end_silence(&id).await)
}

fn done(result: nodewell_fleet::Result<()>) -> ApiResult<NoContent> {
    Ok(result.map(|()| Empty)?)
}
