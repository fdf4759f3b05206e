//! `/api/v1/parts`, as JSON and as a table.

use axum::Json;
use axum::extract::State;
use axum::http::header;
use nodewell_fleet::{Fleet, Part, PartCursor};

use crate::api::answer::{Csv, Raw};
use crate::api::parts::{CSV_HEADER, PartQuery, csv_row};
use crate::api::{ApiResult, Page, Paging, Query};
use crate::server::route::{Route, routes};

const PARTS_AT_A_TIME: usize = 1_000;

pub fn routes() -> Vec<Route> {
    routes! {
        GET "/api/v1/parts" => list, "listParts",
            "List the drives, GPUs and NICs by serial, each with its history";
        GET "/api/v1/parts.csv" => table, "exportParts",
            "Give a row for each part, with what a warranty claim needs";
    }
}

async fn list(
    State(fleet): State<Fleet>,
    paging: Paging,
    Query(query): Query<PartQuery>,
) -> ApiResult<Json<Page<Part>>> {
    let after = paging
        .cursor()
        .map(|text| PartCursor::parse(text).ok_or_else(Paging::bad_cursor))
        .transpose()?;
    let found = fleet.parts(query.filter()?, after, paging.fetch_size()).await?;
    let Page { items, next_cursor } = paging.cut(found, |(cursor, _)| cursor.to_string());
    let items = items.into_iter().map(|(_, part)| part).collect();
    Ok(Json(Page { items, next_cursor }))
}

async fn table(State(fleet): State<Fleet>, Query(query): Query<PartQuery>) -> ApiResult<Raw<Csv>> {
    let (filter, mut after, mut text) = (query.filter()?, None, CSV_HEADER.to_owned());
    while let found @ [.., (last, _)] =
        &fleet.parts(filter.clone(), after, PARTS_AT_A_TIME).await?[..]
    {
        text.extend(found.iter().map(|(_, part)| csv_row(part)));
        after = Some(last.clone());
    }
    let headers = [(header::CONTENT_DISPOSITION, "attachment; filename=\"parts.csv\"")];
    Ok(Raw::new((headers, text)))
}
