//! How much a run's container gets: the operator's sizes, and the workflow's `resources` on top.

use std::collections::BTreeMap;

use bytesize::ByteSize;
use nodewell_base::units::{self, Millicores};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::SandboxPlan;
use crate::attempt::Progress;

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
    pub(super) fn choose(&self, plan: &SandboxPlan<'_>) -> Size {
        let picked = plan.workflow.size.as_ref().and_then(|name| {
            if !self.0.contains_key(name) {
                plan.log
                    .note(format_args!("the operator named no size {name:?}; using the default"));
            }
            self.0.get(name)
        });
        let size = picked.or(self.0.get("default")).copied().unwrap_or_default();
        let asked = plan.workflow.resources;
        let size =
            Size { cpu: asked.cpu.or(size.cpu), memory: asked.memory.or(size.memory), ..size };
        plan.observer.progress(Progress::Sized(size));
        size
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
