//! `/api/v1/parts`, as JSON and as a table.

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::get;
use nodewell_fleet::{Fleet, PartCursor};
use serde::Serialize;

use crate::api::parts::{CSV_HEADER, PartQuery, csv_row};
use crate::api::{ApiResult, Page, Paging, Query};
use crate::server::state::Routes;

const PARTS_AT_A_TIME: usize = 1_000;

pub fn routes() -> Routes {
    vec![("/api/v1/parts", get(list)), ("/api/v1/parts.csv", get(table))]
}

async fn list(
    State(fleet): State<Fleet>,
    paging: Paging,
    Query(query): Query<PartQuery>,
) -> ApiResult<Json<impl Serialize>> {
    let after = paging
        .cursor()
        .map(|text| PartCursor::parse(text).ok_or_else(Paging::bad_cursor))
        .transpose()?;
    let found = fleet.parts(query.filter()?, after, paging.fetch_size()).await?;
    let Page { items, next_cursor } = paging.cut(found, |(cursor, _)| cursor.to_string());
    let items = items.into_iter().map(|(_, part)| part).collect();
    Ok(Page { items, next_cursor }.named("parts"))
}

async fn table(
    State(fleet): State<Fleet>,
    Query(query): Query<PartQuery>,
) -> ApiResult<impl IntoResponse> {
    let (filter, mut after, mut text) = (query.filter()?, None, CSV_HEADER.to_owned());
    while let found @ [.., (last, _)] =
        &fleet.parts(filter.clone(), after, PARTS_AT_A_TIME).await?[..]
    {
        text.extend(found.iter().map(|(_, part)| csv_row(part)));
        after = Some(last.clone());
    }
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"parts.csv\""),
    ];
    Ok((headers, text))
}
