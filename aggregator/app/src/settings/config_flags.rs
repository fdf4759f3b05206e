//! Turns a top-level key of the config file into the value of the `serve` flag of that name.

use std::any::TypeId;
use std::error::Error;
use std::path::{Path, PathBuf};

use clap::{Arg, Args};
use nodewell_agent::toml_file;

use super::serve;

pub struct FlagValue {
    pub long: String,
    pub value: String,
}

impl FlagValue {
    /// A relative path is taken from `folder`. `tables` are the other keys that a typo may mean.
    pub fn new(
        key: &str,
        value: &toml::Value,
        folder: &Path,
        tables: &[&str],
    ) -> Result<Self, String> {
        let serve = serve::Flags::augment_args(clap::Command::new("serve"));
        let flags: Vec<(String, &Arg)> = serve
            .get_arguments()
            .filter_map(|arg| Some((arg.get_long()?.replace('-', "_"), arg)))
            .filter(|(name, _)| name != "config")
            .collect();
        let Some((_, arg)) = flags.iter().find(|(name, _)| name == key) else {
            let known = flags.iter().map(|(name, _)| name.as_str()).chain(tables.iter().copied());
            return Err(match toml_file::nearest(key, known) {
                Some(meant) => format!("unknown key `{key}`; did you mean `{meant}`?"),
                None => format!("unknown key `{key}`; `nodewell serve --help` lists the settings"),
            });
        };
        let value =
            checked_text(arg, value, folder).map_err(|mistake| format!("`{key}`: {mistake}"))?;
        Ok(Self { long: key.replace('_', "-"), value })
    }
}

fn checked_text(arg: &Arg, value: &toml::Value, folder: &Path) -> Result<String, String> {
    let is_path = arg.get_value_parser().type_id() == TypeId::of::<PathBuf>();
    let text = match value {
        toml::Value::String(path) if is_path => folder.join(path).to_string_lossy().into_owned(),
        toml::Value::String(text) => text.clone(),
        toml::Value::Integer(number) => number.to_string(),
        toml::Value::Float(number) => number.to_string(),
        toml::Value::Boolean(flag) => flag.to_string(),
        other => return Err(format!("expected one value, found {}", other.type_str())),
    };
    let alone = Arg::new("value").long("value").value_parser(arg.get_value_parser().clone());
    match clap::Command::new("").arg(alone).try_get_matches_from(["", &format!("--value={text}")]) {
        Ok(_) => Ok(text),
        Err(error) => Err(match error.source() {
            Some(cause) => format!("cannot use {text:?}: {cause}"),
            None => {
                let possible = arg.get_value_parser().possible_values().into_iter().flatten();
                let names: Vec<_> = possible.map(|value| value.get_name().to_owned()).collect();
                format!("{text:?} is not one of {}", names.join(", "))
            }
        }),
    }
}
