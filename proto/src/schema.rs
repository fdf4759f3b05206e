//! The JSON schemas that cannot be derived.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::Value;

/// Readings by name. The unit of a number is in its key.
#[derive(JsonSchema)]
pub struct Evidence(pub BTreeMap<String, Value>);

impl JsonSchema for Value {
    fn schema_name() -> Cow<'static, str> {
        "Value".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["number", "string", "boolean", "null"] })
    }
}
