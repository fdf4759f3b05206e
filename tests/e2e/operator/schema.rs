//! Holds JSON to a schema of the API's description. A field that is not described is a mistake too.

use serde_json::{Value, json};

pub fn mistakes(document: &Value, schema: &Value, value: &Value) -> Option<String> {
    let mut schemas = document["components"]["schemas"].clone();
    let mut schema = schema.clone();
    close_parts(&mut schemas);
    close_parts(&mut schema);
    let root = json!({ "components": { "schemas": schemas }, "allOf": [schema], "unevaluatedProperties": false });
    let (mut compiler, mut compiled) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.enable_format_assertions();
    compiler.add_resource("urn:api", root).unwrap();
    let root = compiler.compile("urn:api", &mut compiled).unwrap();
    compiled.validate(value, root).err().map(|error| format!("{error:#}"))
}

/// Closes each schema where it is used, and not where it is defined, since `allOf` extends some.
fn close_parts(schema: &mut Value) {
    match schema {
        Value::Array(parts) => parts.iter_mut().for_each(close_parts),
        Value::Object(keywords) => {
            for (keyword, part) in keywords {
                close_parts(part);
                let used: Vec<_> = match (keyword.as_str(), part) {
                    ("properties", Value::Object(fields)) => fields.values_mut().collect(),
                    ("items", item) => vec![item],
                    _ => Vec::new(),
                };
                used.into_iter().for_each(|it| it["unevaluatedProperties"] = false.into());
            }
        }
        _ => {}
    }
}

#[test]
fn a_field_that_is_not_described_is_found_at_any_depth() {
    let document = json!({ "components": { "schemas": { "A": { "properties": { "a": {} } } } } });
    let extended =
        json!({ "allOf": [{ "$ref": "#/components/schemas/A" }, { "properties": { "b": {} } }] });
    let schema = json!({ "properties": { "list": { "items": extended } } });
    let is_valid = |value| mistakes(&document, &schema, &value).is_none();
    assert!(is_valid(json!({ "list": [{ "a": 1, "b": 1 }] })));
    assert!(!is_valid(json!({ "list": [{ "c": 1 }] })) && !is_valid(json!({ "c": 1 })));
}
