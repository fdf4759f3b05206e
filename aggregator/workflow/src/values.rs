//! Single values, from their text.

use std::fmt;

use crate::job::Superseded;
use crate::needs::{Arch, DiskKind, GpuNeed};
use crate::step::Shell;
use crate::variables::{is_reserved_variable, is_variable_name};

const MAX_DRIVER_BYTES: usize = 64;
const MAX_NAME_BYTES: usize = 256;
const MAX_IMAGE_BYTES: usize = 512;
const MAX_MATRIX_VALUE_BYTES: usize = 1024;
const MAX_GPUS: u32 = 64;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Invalid {
    #[error("it is empty")]
    Empty,
    #[error("a name may be at most {MAX_NAME_BYTES} bytes")]
    LongName,
    #[error("expected {expected}, found {found:?}")]
    Word { expected: String, found: String },
    #[error("{0:?} is not a variable's name: use letters, digits and `_`, with no digit first")]
    Variable(String),
    #[error("{0:?} is not a variable's name: use letters, digits, `_`, `.` and `-`")]
    ServiceVariable(String),
    #[error("{0} cannot be set, since names that start with NODEWELL_ are the runner's")]
    Reserved(String),
    #[error("a value of a matrix may be at most {MAX_MATRIX_VALUE_BYTES} bytes")]
    LongMatrixValue,
    #[error("`${{{{ }}}}` is not evaluated here")]
    NotEvaluated,
    #[error("it holds a control character")]
    Control,
    #[error("{0:?} is not an image's name")]
    Image(String),
}

type Result<T> = std::result::Result<T, Invalid>;

pub fn text(text: &str) -> Result<String> {
    if text.trim().is_empty() { Err(Invalid::Empty) } else { Ok(text.to_owned()) }
}

pub fn name(name: &str) -> Result<String> {
    if name.len() > MAX_NAME_BYTES { Err(Invalid::LongName) } else { text(name) }
}

/// A name that is shown in a line of text.
pub fn label(text: &str) -> Result<String> {
    if text.contains(char::is_control) { Err(Invalid::Control) } else { name(text) }
}

pub fn matrix_value(value: &str) -> Result<String> {
    if value.len() > MAX_MATRIX_VALUE_BYTES {
        Err(Invalid::LongMatrixValue)
    } else {
        Ok(value.to_owned())
    }
}

/// A key of a matrix, or an input, which steps get as a variable.
pub fn parameter_name(text: &str) -> Result<String> {
    if is_reserved_variable(text) {
        Err(Invalid::Reserved(text.to_owned()))
    } else {
        variable_name(text)
    }
}

pub fn variable_name(text: &str) -> Result<String> {
    if is_variable_name(text) { name(text) } else { Err(Invalid::Variable(text.to_owned())) }
}

/// No shell sets a service's variables, so one may be `discovery.type`.
pub fn service_variable_name(text: &str) -> Result<String> {
    let is_valid = text.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
    if is_valid { name(text) } else { Err(Invalid::ServiceVariable(text.to_owned())) }
}

/// The first `$NAME` or `${NAME` in a value, without the brace.
pub fn variable_in(value: &str) -> Option<&str> {
    value.split('$').skip(1).find_map(|rest| {
        let mut words = (rest.strip_prefix('{').unwrap_or(rest))
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        words.next().filter(|word| is_variable_name(word))
    })
}

pub fn image(name: &str) -> Result<String> {
    let is_valid = name.len() <= MAX_IMAGE_BYTES
        && name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '[')
        && !name.contains("..")
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-/:@[]".contains(c));
    if is_valid { Ok(name.to_owned()) } else { Err(Invalid::Image(name.to_owned())) }
}

pub fn boolean(word: &str) -> Result<bool> {
    one_of(word, [("true", true), ("false", false)])
}

pub fn first(word: &str) -> Result<()> {
    one_of(word, [("first", ())])
}

pub fn superseded(word: &str) -> Result<Superseded> {
    one_of(word, [("cancel", Superseded::Cancel), ("finish", Superseded::Finish)])
}

pub fn shell(word: &str) -> Result<Shell> {
    one_of(word, [("bash", Shell::Bash), ("sh", Shell::Sh)])
}

pub fn disk(word: &str) -> Result<DiskKind> {
    word.parse().map_err(|_| unexpected("`nvme`, `ssd` or `hdd`", word))
}

pub fn arch(word: &str) -> Result<Arch> {
    word.parse().map_err(|_| unexpected("`amd64`, `arm64`, `ppc64le`, `s390x` or `riscv64`", word))
}

pub fn gpu_count(word: &str) -> Result<u32> {
    let count = word.parse().ok().filter(|count| *count <= MAX_GPUS);
    count.ok_or_else(|| unexpected(format_args!("a number from 0 to {MAX_GPUS}"), word))
}

pub fn port(word: &str) -> Result<u16> {
    word.parse()
        .ok()
        .filter(|port| *port > 0)
        .ok_or_else(|| unexpected("one port, such as 5432", word))
}

/// As in GitHub Actions, 0 is all history.
pub fn depth(word: &str) -> Result<Option<u32>> {
    let depth = word.parse::<i32>().ok().and_then(|depth| u32::try_from(depth).ok());
    depth
        .map(|it| Some(it).filter(|it| *it > 0))
        .ok_or_else(|| unexpected("a number of commits", word))
}

pub fn gpu(word: &str) -> Result<Option<GpuNeed>> {
    let is_driver = word.len() <= MAX_DRIVER_BYTES
        && word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    match word.to_ascii_lowercase().as_str() {
        "true" => Ok(Some(GpuNeed::Any)),
        "false" => Ok(None),
        driver if is_driver && !matches!(driver, "yes" | "no" | "on" | "off") => {
            Ok(Some(GpuNeed::Driver(driver.to_owned())))
        }
        _ => Err(unexpected("`true`, or a driver such as `amdgpu`", word)),
    }
}

fn one_of<T, const N: usize>(word: &str, choices: [(&str, T); N]) -> Result<T> {
    let names = choices.each_ref().map(|(name, _)| *name).join("` or `");
    let found = choices.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
    found.map(|(_, value)| value).ok_or_else(|| unexpected(format_args!("`{names}`"), word))
}

fn unexpected(expected: impl fmt::Display, found: &str) -> Invalid {
    Invalid::Word { expected: expected.to_string(), found: found.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_or_a_yes_is_not_taken_for_a_driver() {
        assert_eq!(gpu("AMDGPU"), Ok(Some(GpuNeed::Driver("amdgpu".into()))));
        assert_eq!(gpu("false"), Ok(None));
        for word in ["1", "yes", "", "amd gpu"] {
            assert!(gpu(word).is_err(), "{word}");
        }
    }
}
