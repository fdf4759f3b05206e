//! `--input NAME=VALUE`.

use std::collections::BTreeMap;

use anyhow::ensure;

#[derive(clap::Args)]
pub struct InputFlags {
    /// One of the workflow's `on.asked.inputs`; repeat it for more
    #[arg(long = "input", value_name = "NAME=VALUE", value_parser = pair, requires = "workflow")]
    inputs: Vec<(String, String)>,
}

impl InputFlags {
    pub fn into_map(self) -> anyhow::Result<BTreeMap<String, String>> {
        let mut inputs = BTreeMap::new();
        for (name, value) in self.inputs {
            ensure!(!inputs.contains_key(&name), "the input {name:?} is given twice");
            inputs.insert(name, value);
        }
        Ok(inputs)
    }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}
