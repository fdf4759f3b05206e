//! `on.asked.inputs`: what a person may give when they start a workflow.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::variables::Env;

pub(crate) const MAX_INPUT_BYTES: usize = 4096;

pub type Inputs = BTreeMap<String, Input>;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Input {
    /// An input with no default is required.
    pub default: Option<String>,
    /// If there are none, any text will do.
    pub options: Vec<String>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum InputError {
    #[error("there is no input {name:?}; the workflow has {known:?}")]
    Unknown { name: String, known: Vec<String> },
    #[error("the input {0} has no default; give it with `--input {0}=VALUE`")]
    Missing(String),
    #[error("the input {name} must be one of {options:?}")]
    NotAnOption { name: String, options: Vec<String> },
    #[error("the input {0} may be at most {MAX_INPUT_BYTES} bytes, with no NUL character")]
    Unfit(String),
}

impl Input {
    pub(crate) fn check(&self, name: &str, value: &str) -> Result<(), InputError> {
        if value.len() > MAX_INPUT_BYTES || value.contains('\0') {
            Err(InputError::Unfit(name.to_owned()))
        } else if !self.options.is_empty() && !self.options.iter().any(|it| it == value) {
            Err(InputError::NotAnOption { name: name.to_owned(), options: self.options.clone() })
        } else {
            Ok(())
        }
    }
}

/// Each input's given value, else its default, else nothing.
pub(crate) fn values(inputs: &Inputs, given: &Env) -> Result<Env, InputError> {
    let value = |(name, input): (&String, &Input)| {
        given.get(name).map_or(Ok(()), |value| input.check(name, value))?;
        Ok((name.clone(), given.get(name).or(input.default.as_ref()).cloned().unwrap_or_default()))
    };
    inputs.iter().map(value).collect()
}

pub(crate) fn check(inputs: &Inputs, given: &Env) -> Result<(), InputError> {
    if let Some(name) = given.keys().find(|name| !inputs.contains_key(*name)) {
        let known = inputs.keys().cloned().collect();
        return Err(InputError::Unknown { name: name.clone(), known });
    }
    match inputs.iter().find(|(name, it)| it.default.is_none() && !given.contains_key(*name)) {
        Some((name, _)) => Err(InputError::Missing(name.clone())),
        None => values(inputs, given).map(drop),
    }
}
