//! The parts of a request, refused in the API's own error format when they are wrong.

use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use serde::de::DeserializeOwned;

use super::error::{ApiError, ApiResult};

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> ApiResult<Self> {
        axum::extract::Query::try_from_uri(&parts.uri)
            .map(|query| Self(query.0))
            .map_err(|rejection| ApiError::bad_request(rejection.body_text()))
    }
}

/// A body of JSON.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> ApiResult<Self> {
        let json = Json::from_request(request, state).await;
        json.map(|json| Self(json.0))
            .map_err(|rejection| ApiError::new(rejection.status(), rejection.body_text()))
    }
}

/// A body of JSON that may be left out, which gives the default.
pub struct OptionalBody<T>(pub T);

impl<T: DeserializeOwned + Default, S: Send + Sync> FromRequest<S> for OptionalBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> ApiResult<Self> {
        let body = Bytes::from_request(request, state).await;
        let body = body.map_err(|it| ApiError::new(it.status(), it.body_text()))?;
        match body.is_empty() {
            true => Ok(Self(T::default())),
            false => serde_json::from_slice(&body).map(Self).map_err(ApiError::bad_request),
        }
    }
}

/// The caller checks the range.
pub fn duration(field: &str, text: &str) -> ApiResult<Duration> {
    humantime::parse_duration(text).map_err(|error| {
        ApiError::bad_request(format!("{field}: expected a time such as 2h: {error}"))
    })
}
