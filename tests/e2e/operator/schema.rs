//! Holds JSON to the part of JSON Schema that the description uses. It is stricter in one way:
//! a field that is not described is a mistake, since finding those is the point.

use serde_json::{Value, json};

pub fn mistakes(document: &Value, schema: &Value, value: &Value, at: &str) -> Vec<String> {
    if let Some(choices) = schema["anyOf"].as_array() {
        let tries = choices.iter().map(|choice| mistakes(document, choice, value, at));
        return tries.min_by_key(Vec::len).unwrap();
    }
    let (parts, mut found) = (parts(document, schema), Vec::new());
    for part in &parts {
        let types = part["type"].as_array().cloned().unwrap_or_else(|| vec![part["type"].clone()]);
        if !part["type"].is_null() && !types.iter().any(|name| has_type(value, name)) {
            found.push(format!("{at} is {value}, and no {}", part["type"]));
        }
        if part["enum"].as_array().is_some_and(|values| !values.contains(value)) {
            found.push(format!("{at} is {value}, and not one of {}", part["enum"]));
        }
        let required = part["required"].as_array().into_iter().flatten();
        let missing = required.filter(|key| value.get(key.as_str().unwrap()).is_none());
        found.extend(missing.map(|key| format!("{at} has no {key}")));
        for item in value.as_array().into_iter().flatten() {
            found.extend(mistakes(document, &part["items"], item, &format!("{at}[]")));
        }
    }
    for (key, field) in value.as_object().into_iter().flatten() {
        let described = |part: &&'_ Value| {
            part["properties"].get(key).or(part.get("additionalProperties")).cloned()
        };
        match parts.iter().find_map(described) {
            None => found.push(format!("{at}.{key} is not described")),
            Some(Value::Bool(true)) => {}
            Some(schema) => {
                found.extend(mistakes(document, &schema, field, &format!("{at}.{key}")))
            }
        }
    }
    found
}

/// The schemas that must all hold.
fn parts<'a>(document: &'a Value, schema: &'a Value) -> Vec<&'a Value> {
    match (schema["$ref"].as_str(), schema["allOf"].as_array()) {
        (Some(reference), _) => parts(document, document.pointer(&reference[1..]).unwrap()),
        (_, Some(all)) => all.iter().flat_map(|part| parts(document, part)).collect(),
        _ => vec![schema],
    }
}

fn has_type(value: &Value, name: &Value) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || (name == "integer" && !number.is_f64()),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}

#[test]
fn each_kind_of_mistake_is_found() {
    let list = json!({ "type": "array", "items": { "type": "integer", "enum": [1] } });
    let schema = json!({ "type": "object", "required": ["a"], "properties": { "b": list } });
    let found = mistakes(&Value::Null, &schema, &json!({ "b": [1, 2.5], "c": 1 }), "x");
    assert_eq!(found.len(), 4, "{found:#?}");
}
