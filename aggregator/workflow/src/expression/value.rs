//! What an expression gives, and how one kind of value turns into another.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Bool(bool),
    Number(f64),
    Text(Arc<str>),
    Array(Arc<[Value]>),
    /// The pairs keep the order of their source.
    Object(Arc<[(String, Value)]>),
}

impl Value {
    pub fn of_texts<'a>(pairs: impl IntoIterator<Item = (&'a String, &'a String)>) -> Self {
        let pair = |(name, text): (&String, &String)| (name.clone(), text.as_str().into());
        Self::Object(pairs.into_iter().map(pair).collect())
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(value) => *value,
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::Text(text) => !text.is_empty(),
            Self::Array(_) | Self::Object(_) => true,
        }
    }

    pub(super) fn is_primitive(&self) -> bool {
        !matches!(self, Self::Array(_) | Self::Object(_))
    }

    /// The work that one scan of the value costs.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Array(items) => items.len(),
            Self::Object(pairs) => pairs.len(),
            _ => 0,
        }
    }

    pub(super) fn number(&self) -> f64 {
        match self {
            Self::Null => 0.0,
            Self::Bool(value) => f64::from(*value),
            Self::Number(number) => *number,
            Self::Text(text) if text.trim().is_empty() => 0.0,
            Self::Text(text) => parse_number(text.trim()).unwrap_or(f64::NAN),
            Self::Array(_) | Self::Object(_) => f64::NAN,
        }
    }

    /// The value's text, case-folded for comparison.
    pub(super) fn folded(&self) -> String {
        let fold = |letter: char| {
            let mut upper = letter.to_uppercase();
            let is_simple = upper.len() == 1 && letter != 'ı';
            upper.next().filter(|_| is_simple).unwrap_or(letter)
        };
        self.to_string().chars().map(fold).collect()
    }

    /// Two texts are compared as texts, and other kinds as numbers.
    pub(super) fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Text(_), Self::Text(_)) => Some(self.folded().cmp(&other.folded())),
            _ => self.number().partial_cmp(&other.number()),
        }
    }

    pub(super) fn equals(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Array(one), Self::Array(other)) => Arc::ptr_eq(one, other),
            (Self::Object(one), Self::Object(other)) => Arc::ptr_eq(one, other),
            _ => self.compare(other) == Some(Ordering::Equal),
        }
    }

    /// A key matches in any case, but one of the same case wins.
    pub(super) fn get(&self, index: &Self) -> Option<&Self> {
        match self {
            Self::Array(items) => items.get(Some(index.number()).filter(|it| *it >= 0.0)? as usize),
            Self::Object(pairs) if index.is_primitive() => {
                let wanted = index.to_string();
                (pairs.iter().find(|(key, _)| *key == wanted))
                    .or_else(|| pairs.iter().find(|(key, _)| key.eq_ignore_ascii_case(&wanted)))
                    .map(|(_, value)| value)
            }
            _ => None,
        }
    }

    pub fn members(&self) -> Vec<Self> {
        match self {
            Self::Array(items) => items.to_vec(),
            Self::Object(pairs) => pairs.iter().map(|(_, value)| value.clone()).collect(),
            _ => Vec::new(),
        }
    }
}

/// Parses a number as JavaScript does.
pub(super) fn parse_number(text: &str) -> Option<f64> {
    let whole = |digits: &str, radix| {
        let number = u64::from_str_radix(digits, radix).ok();
        number.filter(|_| !digits.starts_with('+')).map(|number| number as f64)
    };
    if let Some(digits) = text.strip_prefix("0x") {
        return whole(digits, 16);
    } else if let Some(digits) = text.strip_prefix("0o") {
        return whole(digits, 8);
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let is_number =
        unsigned == "Infinity" || unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    text.parse().ok().filter(|_| is_number)
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Bool(value) => value.fmt(f),
            Self::Number(f64::INFINITY) => f.write_str("Infinity"),
            Self::Number(f64::NEG_INFINITY) => f.write_str("-Infinity"),
            // A number is rounded to 15 digits, and a zero has no sign.
            Self::Number(number) => {
                (format!("{number:.14e}").parse().unwrap_or(*number) + 0.0).fmt(f)
            }
            Self::Text(text) => f.write_str(text),
            Self::Array(_) => f.write_str("Array"),
            Self::Object(_) => f.write_str("Object"),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => to.serialize_unit(),
            Self::Bool(value) => to.serialize_bool(*value),
            Self::Number(number) if *number == (*number as i64) as f64 => {
                to.serialize_i64(*number as i64)
            }
            Self::Number(number) => to.serialize_f64(*number),
            Self::Text(text) => to.serialize_str(text),
            Self::Array(items) => to.collect_seq(items.iter()),
            Self::Object(pairs) => to.collect_map(pairs.iter().map(|(key, value)| (key, value))),
        }
    }
}

/// This avoids `serde_json::Value`, which sorts an object's keys.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(JsonVisitor)
    }
}

struct JsonVisitor;

impl<'de> Visitor<'de> for JsonVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Bool(value))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Number(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut from: A) -> Result<Value, A::Error> {
        let items = std::iter::from_fn(|| from.next_element().transpose());
        items.collect::<Result<_, _>>().map(Value::Array)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut from: A) -> Result<Value, A::Error> {
        let pairs = std::iter::from_fn(|| from.next_entry().transpose());
        pairs.collect::<Result<_, _>>().map(Value::Object)
    }
}
