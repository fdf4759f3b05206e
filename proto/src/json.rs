//! The parts of the JSON form that cannot be derived.

use std::fmt;

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Value;
use crate::value::Kind;

/// Prost holds an enum as its number. A number from a newer schema is written as the default.
pub(crate) fn write_enum<E, S>(number: &i32, serializer: S) -> Result<S::Ok, S::Error>
where
    E: TryFrom<i32> + Default + Serialize,
    S: Serializer,
{
    E::try_from(*number).unwrap_or_default().serialize(serializer)
}

pub(crate) fn read_enum<'de, E, D>(deserializer: D) -> Result<i32, D::Error>
where
    E: Deserialize<'de> + Into<i32>,
    D: Deserializer<'de>,
{
    E::deserialize(deserializer).map(Into::into)
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.kind {
            Some(Kind::Integer(integer)) => serializer.serialize_i64(*integer),
            Some(Kind::Real(real)) => serializer.serialize_f64(*real),
            Some(Kind::Text(text)) => serializer.serialize_str(text),
            Some(Kind::Flag(flag)) => serializer.serialize_bool(*flag),
            None => serializer.serialize_unit(),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

impl Visitor<'_> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a number, a string or a boolean")
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E: de::Error>(self, integer: i64) -> Result<Value, E> {
        Ok(integer.into())
    }

    fn visit_u64<E: de::Error>(self, integer: u64) -> Result<Value, E> {
        Ok(integer.into())
    }

    fn visit_f64<E: de::Error>(self, real: f64) -> Result<Value, E> {
        Ok(real.into())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::default())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::{Check, Disk, DiskKind, Grade};

    #[test]
    fn a_check_reads_back_from_its_json() {
        let evidence = [("model", "X".into()), ("hours", 7u64.into()), ("avg10", 0.5.into())];
        let check = Check {
            id: "disk.smart".into(),
            grade: Grade::Warn.into(),
            evidence: evidence.map(|(key, value)| (key.to_owned(), value)).into(),
            ..Check::default()
        };
        let written = serde_json::to_value(&check).unwrap();
        assert_eq!(written["grade"], "warn");
        assert_eq!(written["evidence"], json!({"model": "X", "hours": 7, "avg10": 0.5}));
        assert_eq!(serde_json::from_value::<Check>(written).unwrap(), check);
    }

    #[test]
    fn a_grade_from_a_newer_agent_is_unknown() {
        let check = Check { grade: 99, ..Check::default() };
        assert_eq!(serde_json::to_value(check).unwrap()["grade"], "unknown");
    }

    #[test]
    fn an_absent_fact_is_left_out() {
        let disk = Disk { kind: DiskKind::Nvme.into(), ..Disk::default() };
        let written = serde_json::to_value(disk).unwrap();
        assert_eq!(written["kind"], "nvme");
        assert_eq!(written.get("size_bytes"), None);
    }
}
