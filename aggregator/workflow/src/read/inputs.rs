//! Reads the `inputs` of `on.asked` and of shared steps.

use super::advice;
use super::reader::{Fields, Reader};
use crate::inputs::{Input, Inputs};
use crate::values;

pub const MAX_INPUTS: usize = 100;
const MAX_OPTIONS: usize = 200;

/// `keys` are those that each input may have.
pub fn inputs(reader: &mut Reader, fields: &Fields<'_>, keys: &[&str]) -> Inputs {
    let mut inputs = Inputs::new();
    for (name, entry) in reader.named(fields, "inputs", MAX_INPUTS, values::parameter_name) {
        let fields = reader.advised_fields("an input", entry.value, keys, advice::INPUT);
        let checked =
            |input: &Input, text: &str| input.check(&name, text).map(|()| text.to_owned());
        let options =
            reader.list(&fields, "options", MAX_OPTIONS, |it| checked(&Input::default(), it));
        let input = Input { default: None, options: options.unwrap_or_default() };
        let default = reader.field(&fields, "default", |it| checked(&input, it));
        inputs.insert(name, Input { default, ..input });
    }
    inputs
}

pub fn define(reader: &mut Reader, inputs: &Inputs) {
    let pairs = inputs.iter().flat_map(|(name, Input { default, options })| {
        let values = default.iter().chain(options).map(String::as_str);
        values.chain([""]).map(move |value| (name.as_str(), value))
    });
    reader.vocabulary.define("inputs", pairs);
}
