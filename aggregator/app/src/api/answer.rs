//! The answers that are not JSON. Their types tell `openapi.yaml` the status and the content type.

use std::marker::PhantomData;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

/// An answer with this status and no body.
pub struct Empty<const STATUS: u16>;

pub type Accepted = Empty<202>;
pub type NoContent = Empty<204>;

impl<const STATUS: u16> IntoResponse for Empty<STATUS> {
    fn into_response(self) -> Response {
        StatusCode::from_u16(STATUS).expect("a route names a valid status").into_response()
    }
}

/// A body in the format `F`.
pub struct Raw<F>(Response, PhantomData<F>);

impl<F: Format> Raw<F> {
    pub fn new(body: impl IntoResponse) -> Self {
        Self(([(header::CONTENT_TYPE, F::CONTENT_TYPE)], body).into_response(), PhantomData)
    }
}

impl<F> IntoResponse for Raw<F> {
    fn into_response(self) -> Response {
        self.0
    }
}

pub trait Format {
    const CONTENT_TYPE: &str;
}

macro_rules! formats {
    ($($name:ident: $content_type:literal,)+) => {$(
        pub enum $name {}

        impl Format for $name {
            const CONTENT_TYPE: &str = $content_type;
        }
    )+};
}

formats! {
    Binary: "application/octet-stream",
    Csv: "text/csv; charset=utf-8",
    Prometheus: "text/plain; version=0.0.4; charset=utf-8",
    Text: "text/plain; charset=utf-8",
    Yaml: "application/yaml",
}
