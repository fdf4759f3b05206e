//! Variables: their names, and how long a value may be.

use std::collections::BTreeMap;

/// The kernel refuses a variable of twice this.
pub const MAX_VALUE_BYTES: usize = 64 << 10;

pub type Env = BTreeMap<String, String>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum UnfitValue {
    #[error("a value may be at most {} KiB", MAX_VALUE_BYTES >> 10)]
    TooLong,
    #[error("it holds a NUL character")]
    Nul,
}

pub(crate) fn variable_value(value: &str) -> Result<String, UnfitValue> {
    match value {
        _ if value.len() > MAX_VALUE_BYTES => Err(UnfitValue::TooLong),
        _ if value.contains('\0') => Err(UnfitValue::Nul),
        _ => Ok(value.to_owned()),
    }
}

/// Letters, digits and `_`, with no digit first.
pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// No matrix, input or step may set a reserved variable.
pub fn is_reserved_variable(name: &str) -> bool {
    name.starts_with("NODEWELL_")
}
