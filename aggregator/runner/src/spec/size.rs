//! How much a run's container gets: the operator's sizes, and the workflow's `resources` on top.

use std::collections::BTreeMap;

use bytesize::ByteSize;
use nodewell_base::units::{self, Millicores};
use nodewell_workflow::Resources;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::toleration::Toleration;

const DEFAULT: &str = "default";

/// `[sizes.NAME]` in the config file. The one named `default` is for workflows that pick none.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Sizes(BTreeMap<String, SizeClass>);

/// One of the operator's sizes: how much a run gets, and where and how it runs.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SizeClass {
    #[serde(deserialize_with = "cpu")]
    cpu: Option<Millicores>,
    #[serde(deserialize_with = "bytes")]
    memory: Option<ByteSize>,
    #[serde(deserialize_with = "bytes")]
    storage: Option<ByteSize>,
    services: Option<Size>,
    /// Its steps may make user namespaces and mount in them, as a daemonless builder does.
    pub image_builds: bool,
    pub apparmor_profile: Option<String>,
    pub runtime_class: Option<String>,
    pub node_selector: BTreeMap<String, String>,
    pub tolerations: Vec<Toleration>,
}

/// A named amount is both the request and the limit. The others get a small request and a large
/// limit.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Size {
    #[serde(deserialize_with = "cpu")]
    pub cpu: Option<Millicores>,
    #[serde(deserialize_with = "bytes")]
    pub memory: Option<ByteSize>,
    #[serde(deserialize_with = "bytes")]
    pub storage: Option<ByteSize>,
    /// The limit where no `memory` is named, if it is not the usual one.
    #[serde(skip)]
    pub(crate) memory_allowed: Option<ByteSize>,
}

impl Size {
    pub fn memory_limit(&self) -> ByteSize {
        self.memory.or(self.memory_allowed).unwrap_or(ByteSize::gib(8))
    }

    pub fn storage_limit(&self) -> ByteSize {
        self.storage.unwrap_or(ByteSize::gib(30))
    }
}

impl SizeClass {
    /// This size, overridden by a workflow's `resources`. `/dev/shm` is memory, so it raises a
    /// limit that nobody named.
    pub fn of_steps(&self, asked: &Resources) -> Size {
        Size {
            cpu: asked.cpu().or(self.cpu),
            memory: asked.memory().or(self.memory),
            storage: self.storage,
            memory_allowed: asked
                .shm()
                .map(|shm| ByteSize(Size::default().memory_limit().0.saturating_add(shm.0))),
        }
    }

    pub fn of_services(&self) -> Size {
        self.services.unwrap_or_default()
    }
}

impl Sizes {
    /// A size with no `services` inherits those of the default size.
    pub(crate) fn get(&self, name: &str) -> Option<SizeClass> {
        let default = self.default_size();
        match self.0.get(name) {
            Some(it) => {
                Some(SizeClass { services: it.services.or(default.services), ..it.clone() })
            }
            None => (name == DEFAULT).then_some(default),
        }
    }

    pub(crate) fn default_size(&self) -> SizeClass {
        self.0.get(DEFAULT).cloned().unwrap_or_default()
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
