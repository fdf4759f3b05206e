//! How much a run's container gets: the operator's sizes, and the workflow's `resources` on top.

use std::collections::BTreeMap;

use bytesize::ByteSize;
use nodewell_base::units::{self, Millicores};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

const DEFAULT: &str = "default";

/// `[sizes.NAME]` in the config file. The one named `default` is for workflows that pick none.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Sizes(BTreeMap<String, Size>);

/// What is named is both reserved and the limit. The rest is little reserved and much allowed.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Size {
    #[serde(deserialize_with = "cpu")]
    pub cpu: Option<Millicores>,
    #[serde(deserialize_with = "bytes")]
    pub memory: Option<ByteSize>,
    #[serde(deserialize_with = "bytes")]
    pub storage: Option<ByteSize>,
}

impl Size {
    pub fn memory_limit(&self) -> ByteSize {
        self.memory.unwrap_or(ByteSize::gib(8))
    }

    pub fn storage_limit(&self) -> ByteSize {
        self.storage.unwrap_or(ByteSize::gib(30))
    }
}

impl Sizes {
    pub(crate) fn get(&self, name: &str) -> Option<Size> {
        self.0.get(name).copied().or_else(|| (name == DEFAULT).then(Size::default))
    }

    pub(crate) fn default_size(&self) -> Size {
        self.get(DEFAULT).unwrap_or_default()
    }
}

fn cpu<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Millicores>, D::Error> {
    units::cpu(&text(from)?).map(Some).map_err(Error::custom)
}

fn bytes<'de, D: Deserializer<'de>>(from: D) -> Result<Option<ByteSize>, D::Error> {
    units::size(&text(from)?).map(Some).map_err(Error::custom)
}

fn text<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Ok(match serde_json::Value::deserialize(from)? {
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    })
}
