//! Generates `openapi.yaml` from the routes, and keeps the checked-in file in step.

use std::collections::BTreeSet;

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Map, Value, json};

use super::guard::is_open;
use super::operation::{Schemas, json_content};
use super::route::Route;
use super::routes::routes;
use crate::api::error::ErrorBody;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/openapi.yaml");

const HEAD: &str = "\
# This file is made from the code: UPDATE_DOCS=1 cargo test --workspace --bins openapi
openapi: 3.1.0
info:
  title: nodewell
  version: '1'
  license: { name: Apache-2.0, identifier: Apache-2.0 }
  description: >-
    The aggregator's HTTP API. Fields and the values of enums may be added. Ids and cursors are
    opaque. A read needs either token, and a change needs the operator's. A person's token opens
    only the runs, pipelines and queue of the repositories that the forge lets them read or write.
servers: [{ url: / }]
security: [{ token: [] }]
";

/// Generated clients name their types after these, so a released one must stay.
const RELEASED_SCHEMAS: &str = "Acknowledged Attempt Cache Cause Check Enrolment Event Evidence \
    Grade Node NodeDetail NodeState QueueEntry Run RunDetail Secret Series Silence Span Standing \
    State Status Step Time Token Usage";

fn generate() -> String {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .with_transform(RecursiveTransform(flatten_enum));
    let drop_default = RecursiveTransform(|schema: &mut Schema| drop(schema.remove("default")));
    let mut schemas = Schemas {
        requests: settings.clone().for_deserialize().into_generator(),
        answers: settings.for_serialize().with_transform(drop_default).into_generator(),
    };
    let mut paths = json!({});
    for route in routes() {
        let method = route.operation.method.as_str().to_lowercase();
        paths[route.path.replace("{*", "{")][method] = operation(&route, &mut schemas);
    }
    let error = json!({
        "description": "The request was refused or failed",
        "content": json_content::<ErrorBody>(&mut schemas.answers),
    });
    let token = json!({
        "type": "http",
        "scheme": "bearer",
        "description":
            "keys/operator.token or keys/read.token in the state directory, or a person's token",
    });
    let components = json!({
        "responses": { "Error": error },
        "schemas": definitions(schemas),
        "securitySchemes": { "token": token },
    });
    let sections = [json!({ "paths": paths }), json!({ "components": components })];
    HEAD.to_owned() + &sections.map(|it| serde_saphyr::to_string(&it).unwrap()).concat()
}

fn operation(route: &Route, schemas: &mut Schemas) -> Value {
    let names = route.path.split('/').filter_map(|it| it.strip_prefix('{')?.strip_suffix('}'));
    let parameters = names.map(|name| {
        let name = name.trim_start_matches('*');
        let mut parameter =
            json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } });
        if route.path.contains(&format!("/nodes/{{{name}}}")) {
            parameter["description"] = "A node's name.".into();
        }
        parameter
    });
    let about = route.operation.about;
    let (summary, description) = about.split_once(". ").unwrap_or((about, ""));
    let mut operation = json!({
        "operationId": route.operation.id,
        "summary": summary,
        "description": description,
        "parameters": parameters.collect::<Value>(),
        "responses": { "default": { "$ref": "#/components/responses/Error" } },
    });
    (route.operation.describe)(schemas, &mut operation);
    operation.as_object_mut().unwrap().retain(|_, value| *value != "" && *value != json!([]));
    if is_open(route.path) {
        operation["security"] = json!([]);
    }
    operation
}

fn definitions(Schemas { mut requests, mut answers }: Schemas) -> Map<String, Value> {
    let mut all = answers.take_definitions(true);
    for (name, schema) in requests.take_definitions(true) {
        let in_answers = all.insert(name.clone(), schema.clone());
        assert!(in_answers.is_none_or(|it| it == schema), "{name} differs in requests and answers");
    }
    // Schemars numbers the second type that has a name.
    assert_eq!(all.keys().find(|name| name.ends_with('2')), None, "two types share a name");
    all
}

/// Schemars writes an enum whose variants have comments as a `oneOf`, of which a generator of
/// clients makes no enum. So the comments move into the description of a plain `enum`.
fn flatten_enum(schema: &mut Schema) {
    let Some(Value::Array(variants)) = schema.get("oneOf") else { return };
    let (mut names, mut lines) = (Vec::new(), Vec::new());
    lines.extend(schema.get("description").and_then(Value::as_str).map(str::to_owned));
    for variant in variants {
        match (variant["const"].as_str(), variant["enum"].as_array()) {
            (Some(name), _) => {
                names.push(json!(name));
                lines.extend(variant["description"].as_str().map(|it| format!("- `{name}`: {it}")));
            }
            (_, Some(more)) => names.extend_from_slice(more),
            _ => return,
        }
    }
    *schema = schemars::json_schema!({ "type": "string", "enum": names });
    if !lines.is_empty() {
        schema.insert("description".to_owned(), lines.join("\n").into());
    }
}

#[test]
fn the_file_is_in_step_with_the_routes() {
    let generated = generate();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PATH, generated).unwrap();
    } else {
        let is_in_step = std::fs::read_to_string(PATH).unwrap() == generated;
        assert!(is_in_step, "openapi.yaml is out of step; its first line says how to update it");
    }
}

#[test]
fn released_schemas_keep_their_names_and_no_operations_share_an_id() {
    let document: Value = serde_saphyr::from_str(&generate()).unwrap();
    for name in RELEASED_SCHEMAS.split_whitespace() {
        assert!(document["components"]["schemas"].get(name).is_some(), "{name}");
    }
    let ids: BTreeSet<_> = routes().iter().map(|route| route.operation.id).collect();
    assert_eq!(ids.len(), routes().len());
}
