//! The parts of a value that a tool may print or store by themselves.

use percent_encoding::percent_decode_str;
use serde_json::Value;

const KEY_WORDS: [&str; 7] = ["pass", "pwd", "secret", "key", "token", "auth", "credential"];
/// A name with such an ending describes a key and does not hold one: `token_uri`, `private_key_id`.
const HARMLESS_ENDINGS: [&str; 9] =
    ["id", "uri", "url", "endpoint", "type", "name", "file", "path", "domain"];

struct Part {
    text: String,
    /// Whether the part is a password or a key, as opposed to a value such as a project's name.
    is_key: bool,
}

/// The values of JSON and of `NAME=value` lines that name a key, and the credentials in URLs.
pub fn all_in(value: &str) -> impl Iterator<Item = String> {
    parts(value).into_iter().map(|part| part.text)
}

/// Only passwords and keys.
pub fn keys_in(value: &str) -> impl Iterator<Item = String> {
    parts(value).into_iter().filter(|part| part.is_key).map(|part| part.text)
}

fn parts(value: &str) -> Vec<Part> {
    let mut parts = Vec::new();
    match serde_json::from_str(value.trim_start_matches('\u{feff}')) {
        Ok(json @ (Value::Object(_) | Value::Array(_))) => add_json(&json, false, &mut parts),
        _ => add_text(value, &mut parts),
    }
    parts
}

fn add_json(json: &Value, is_key: bool, parts: &mut Vec<Part>) {
    match json {
        Value::Object(map) => {
            map.iter().for_each(|(name, it)| add_json(it, names_key(name), parts))
        }
        Value::Array(items) => items.iter().for_each(|it| add_json(it, is_key, parts)),
        Value::String(text) => {
            parts.push(Part { text: text.trim().to_owned(), is_key });
            add_text(text, parts);
        }
        Value::Number(number) => parts.push(Part { text: number.to_string(), is_key }),
        Value::Bool(_) | Value::Null => {}
    }
}

fn add_text(text: &str, parts: &mut Vec<Part>) {
    let keys = url_passwords(text).chain(assigned_keys(text)).chain(private_keys(text));
    for key in keys {
        let decoded = percent_decode_str(key).decode_utf8_lossy().into_owned();
        parts.extend([key.to_owned(), decoded].map(|text| Part { text, is_key: true }));
    }
}

/// This uses no URL parser, since a value may hold several, or one that is not valid.
fn url_passwords(text: &str) -> impl Iterator<Item = &str> {
    text.split("://").skip(1).filter_map(|rest| {
        let url = rest.split(char::is_whitespace).next()?;
        let authority = url.split('/').next()?;
        match authority.rsplit_once('@') {
            // With no password, the user is a token.
            Some((login, _)) => Some(login.split_once(':').map_or(login, |(_, password)| password)),
            // A password may hold a `/` that was not escaped; a port is only digits.
            None if authority.split_once(':')?.1.parse::<u16>().is_err() => {
                Some(url.rsplit_once('@')?.0.split_once(':')?.1)
            }
            None => None,
        }
    })
}

/// The keys that are assigned in a query, a connection string, or a file of settings.
fn assigned_keys(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().filter(|line| line.matches('=').count() < 2 || line.ends_with('='));
    lines.chain(text.split(['\n', ';', '&', '?', ' '])).filter_map(|setting| {
        let (name, value) = setting.split_once(": ").or_else(|| setting.split_once('='))?;
        names_key(name).then(|| value.trim().trim_matches(['"', '\'']))
    })
}

/// The lines between the markers of PEM, as one text.
fn private_keys(text: &str) -> impl Iterator<Item = &str> {
    let after_markers = text.split("PRIVATE KEY-----").skip(1);
    after_markers.filter_map(|rest| Some(rest.split_once("-----END")?.0.trim()))
}

fn names_key(name: &str) -> bool {
    let name = name.trim().to_ascii_lowercase();
    KEY_WORDS.iter().any(|word| name.contains(word))
        && !name.contains("public")
        && !HARMLESS_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn keys(value: &str) -> Vec<String> {
        keys_in(value).collect::<BTreeSet<_>>().into_iter().collect()
    }

    #[test]
    fn keys_are_found_in_urls_and_settings() {
        assert_eq!(keys("postgres://app:p%40ss@db:5432/app?sslmode=require"), ["p%40ss", "p@ss"]);
        assert_eq!(keys("amqp://a:b/c@host/x https://tok@host/@x"), ["b/c", "tok"]);
        assert_eq!(keys("https://host:8443/@scope/x?a=b&api_key=k1"), ["k1"]);
        assert_eq!(keys("Server=db;User Id=me;Password=p1;"), ["p1"]);
        assert_eq!(
            keys("REGION=eu\naws_secret_access_key = \"k2\"\r\ntoken: k3=="),
            ["k2", "k3=="]
        );
    }

    #[test]
    fn of_json_every_value_is_a_part_and_few_are_keys() {
        let json = r#"{"project": "acme-prod", "token_uri": "https://example.com/token",
            "db": [{"password": "p1", "url": "redis://:p2@host"}]}"#;
        assert_eq!(keys(json), ["p1", "p2"]);
        assert!(all_in(json).any(|part| part == "acme-prod"));
    }
}
