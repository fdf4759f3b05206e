//! Reads `secrets`.

use std::collections::{BTreeMap, BTreeSet};

use super::reader::{Fields, Reader};
use super::yaml::{Value, items};
use crate::mistake::Place;
use crate::values::{boolean, variable_name};

const MAX_SECRETS: usize = 200;

#[derive(Clone, Default)]
pub struct Secrets {
    pub names: Vec<String>,
    /// Each required secret, with the place that requires it.
    pub required: BTreeMap<String, Place>,
    pub embeds: BTreeSet<String>,
}

/// Each entry is a name, or a map with `name`.
pub fn secrets(reader: &mut Reader, fields: &Fields<'_>) -> Option<Secrets> {
    let (entry, mut secrets) = (fields.entry("secrets")?, Secrets::default());
    for node in reader.at_most(MAX_SECRETS, entry, items(entry.value)) {
        if !matches!(*node.value, Value::Map(_)) {
            secrets.names.extend(reader.scalar("secrets", node, variable_name));
            continue;
        }
        let fields = reader.fields("a secret", node, &["name", "required", "embed"]);
        if fields.entry("name").is_none() {
            reader.error(node.line, "a secret needs `name`");
        }
        let [is_required, is_embedded] =
            ["required", "embed"].map(|key| reader.field(&fields, key, boolean).unwrap_or(false));
        let Some(name) = reader.field(&fields, "name", variable_name) else { continue };
        secrets.required.extend(is_required.then(|| (name.clone(), reader.place(node.line))));
        secrets.embeds.extend(is_embedded.then(|| name.clone()));
        secrets.names.push(name);
    }
    Some(secrets)
}

impl Secrets {
    /// The secrets that a shared step gets from its `uses` step: all of them, or those that it
    /// names.
    pub fn pass_on(&self, reader: &mut Reader, own: Option<Self>, line: usize) -> Self {
        let Some(mut own) = own else { return self.clone() };
        if let Some(name) = own.embeds.difference(&self.embeds).next() {
            reader.error(line, format!("only the `uses` step can let {name} into an artifact"));
        }
        if let Some(name) = own.required.keys().find(|name| !self.names.contains(name)) {
            reader.error(
                line,
                format!(
                    "this step requires {name}, which its `uses` step does not list in `secrets`"
                ),
            );
        }
        own.names.retain(|name| self.names.contains(name));
        let inherited = self.required.iter().filter(|(name, _)| own.names.contains(name));
        own.required.extend(inherited.map(|(name, place)| (name.clone(), place.clone())));
        own
    }
}
