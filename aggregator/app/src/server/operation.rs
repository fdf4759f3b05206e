//! Reads an operation's parameters, body and answer from the types in its handler's signature.
//!
//! A handler with a type that is not known here does not compile as a route in a test build.

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::{Extension, Json};
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use super::state::Scoped;
use crate::api::answer::{Empty, Format, Raw};
use crate::api::paging::PageQuery;
use crate::api::{ApiResult, Body, OptionalBody, Paging, Query};

pub struct Operation {
    pub method: Method,
    pub id: &'static str,
    pub about: &'static str,
    /// Adds to an OpenAPI operation object, whose `parameters` is a list.
    pub describe: fn(&mut Schemas, &mut Value),
}

/// A field with a default is optional in a request and always there in an answer, hence the two.
pub struct Schemas {
    pub requests: SchemaGenerator,
    pub answers: SchemaGenerator,
}

/// A handler. `T` is that of axum's `Handler`: a marker, and then the types of the arguments.
pub trait Describe<T> {
    fn describe(schemas: &mut Schemas, operation: &mut Value);
}

macro_rules! handler {
    ($($argument:ident),*) => {
        impl<H, R, M, $($argument: Part),*> Describe<(M, $($argument,)*)> for H
        where
            H: FnOnce($($argument),*) -> R,
            R: Future<Output: Part>,
        {
            fn describe(schemas: &mut Schemas, operation: &mut Value) {
                $($argument::add(schemas, operation);)*
                R::Output::add(schemas, operation);
            }
        }
    };
}

handler!();
handler!(A);
handler!(A, B);
handler!(A, B, C);

/// What a handler takes or returns.
pub trait Part {
    fn add(_: &mut Schemas, _operation: &mut Value) {}
}

impl Part for HeaderMap {}
impl Part for Scoped {}
impl<T> Part for Extension<T> {}
impl<T> Part for State<T> {}
/// The route's path names these parameters.
impl Part for Path<String> {}
impl Part for Path<(String, String)> {}

impl Part for Paging {
    fn add(schemas: &mut Schemas, operation: &mut Value) {
        Query::<PageQuery>::add(schemas, operation);
    }
}

impl<T: JsonSchema> Part for Query<T> {
    fn add(schemas: &mut Schemas, operation: &mut Value) {
        let query = T::json_schema(&mut schemas.requests).to_value();
        let required = query["required"].as_array().cloned().unwrap_or_default();
        for (name, field) in query["properties"].as_object().unwrap() {
            let mut parameter = json!({ "name": name, "in": "query", "schema": not_null(field) });
            if let Some(description) = field.get("description") {
                parameter["description"] = description.clone();
                parameter["schema"].as_object_mut().unwrap().remove("description");
            }
            if required.contains(&json!(name)) {
                parameter["required"] = true.into();
            }
            operation["parameters"].as_array_mut().unwrap().push(parameter);
        }
    }
}

/// A query has no null, so an `Option` there only means that the parameter may be left out.
fn not_null(field: &Value) -> Value {
    let mut schema = field.pointer("/anyOf/0").unwrap_or(field).clone();
    if let Some(first) = schema.pointer("/type/0") {
        schema["type"] = first.clone();
    }
    schema.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    schema
}

impl<T: JsonSchema> Part for Body<T> {
    fn add(schemas: &mut Schemas, operation: &mut Value) {
        OptionalBody::<T>::add(schemas, operation);
        operation["requestBody"]["required"] = true.into();
    }
}

impl<T: JsonSchema> Part for OptionalBody<T> {
    fn add(schemas: &mut Schemas, operation: &mut Value) {
        operation["requestBody"]["content"] = json_content::<T>(&mut schemas.requests);
    }
}

/// A forge's webhook is JSON, and is taken as bytes since its signature is over those.
impl Part for Bytes {
    fn add(schemas: &mut Schemas, operation: &mut Value) {
        Body::<serde_json::Map<String, Value>>::add(schemas, operation);
    }
}

/// Any operation can answer with an error, so the document gives that as each one's default.
impl<T: Part> Part for ApiResult<T> {
    fn add(schemas: &mut Schemas, operation: &mut Value) {
        T::add(schemas, operation);
    }
}

impl<T: JsonSchema> Part for Json<T> {
    fn add(schemas: &mut Schemas, operation: &mut Value) {
        answer(operation, StatusCode::OK)["content"] = json_content::<T>(&mut schemas.answers);
    }
}

impl<F: Format> Part for Raw<F> {
    fn add(_: &mut Schemas, operation: &mut Value) {
        let media_type = F::CONTENT_TYPE.split(';').next().unwrap();
        answer(operation, StatusCode::OK)["content"][media_type] =
            match media_type.starts_with("text/") {
                true => json!({ "schema": { "type": "string" } }),
                false => json!({}),
            };
    }
}

impl<const STATUS: u16> Part for Empty<STATUS> {
    fn add(_: &mut Schemas, operation: &mut Value) {
        answer(operation, StatusCode::from_u16(STATUS).unwrap());
    }
}

fn answer(operation: &mut Value, status: StatusCode) -> &mut Value {
    let answer = &mut operation["responses"][status.as_str()];
    answer["description"] = status.canonical_reason().into();
    answer
}

pub fn json_content<T: JsonSchema>(generator: &mut SchemaGenerator) -> Value {
    json!({ "application/json": { "schema": generator.subschema_for::<T>() } })
}
